// Shortcuts, and saving while typing. Without this script the form still works.
const form = document.querySelector("form");
const status = document.getElementById("status");
const { score, comment } = form.elements;
let timer;
let saving = Promise.resolve();

function save() {
  clearTimeout(timer);
  saving = saving.then(async () => {
    const body = new URLSearchParams({ score: score.value, comment: comment.value });
    const reply = await fetch(location.href, { method: "POST", body, keepalive: true }).catch(() => null);
    status.textContent = reply ? await reply.text() : "Not saved: grader review is no longer running.";
    status.className = reply?.ok ? "tag correct" : "tag wrong";
  });
}

for (const field of [score, comment]) {
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(save, 300);
  });
}
form.addEventListener("submit", () => clearTimeout(timer));

for (const button of document.querySelectorAll("[data-comment]")) {
  button.addEventListener("click", () => {
    score.value = button.dataset.score;
    comment.value = button.dataset.comment;
    score.focus();
    save();
  });
}

document.addEventListener("keydown", (event) => {
  let button = event.altKey && !event.ctrlKey && document.querySelector(`[data-key="${CSS.escape(event.code)}"]`);
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    if (event.target === comment) button = document.getElementById("enter");
    if (event.target === form.elements.place) button = document.getElementById("jump");
  }
  if (button) {
    event.preventDefault();
    button.click();
  }
});
// A quick marker may have begun to type already.
if (score.value === score.defaultValue) score.select();
