// Shortcuts and the running total. Without this script the form still works.
const form = document.getElementById("mark");
const { score, comment, item_points: itemPoints } = form.elements;
const items = [...form.querySelectorAll("[name=items]")];
let unsaved = "unsaved" in form.dataset;

function showTotal() {
  const chosen = items.filter((item) => item.checked);
  const total = chosen.reduce((sum, item) => sum + Number(item.dataset.points), Number(form.dataset.start));
  score.placeholder = chosen.length ? Number(Math.min(Math.max(total, 0), form.dataset.most).toFixed(3)) : "";
}

for (const item of items) {
  item.addEventListener("change", () => {
    score.value = "";
    showTotal();
  });
}
form.addEventListener("input", () => (unsaved = true));
form.addEventListener("submit", () => (unsaved = false));
window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

for (const button of document.querySelectorAll("[data-comment]")) {
  button.addEventListener("click", () => {
    comment.value = button.dataset.comment;
    if (button.dataset.score && !items.some((item) => item.checked)) score.value = Number(button.dataset.score);
    (items.length ? comment : score).focus();
    unsaved = true;
  });
}

function actionFor(event) {
  const { target, key, code } = event;
  const clicking = (element) => element && (() => element.click());
  if (event.ctrlKey || event.metaKey || event.isComposing) return null;
  if (event.altKey && code === "KeyI") {
    return () => {
      document.getElementById("new-item").open = true;
      itemPoints.focus();
    };
  }
  if (event.altKey) return clicking(document.querySelector(`[data-key="${CSS.escape(code)}"]`));
  if (key === "Enter" && !event.shiftKey && !target.matches("a, button, summary")) {
    return clicking(document.getElementById(target.closest("#new-item") ? "add" : "enter"));
  }
  if (key === "Escape") return () => target.blur();
  if (target.matches("textarea, input:not([type=checkbox])")) return null;
  const field = { s: score, c: comment }[key.toLowerCase()];
  if (field) return () => (field.focus(), field.select());
  return clicking(items.find((item) => item.dataset.number === code.match(/^(?:Digit|Numpad)(\d)$/)?.[1]));
}

document.addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    // A key that is held down must not mark the answers that follow.
    if (!event.repeat) action();
  }
});
showTotal();
// A quick marker may have begun to type already.
if (score.autofocus && score.value === score.defaultValue) score.select();
