// Shortcuts, the running total and a guard for unsaved work. Without this script the forms still work.
const form = document.querySelector("#mark, #rubric");
let unsaved = "unsaved" in form.dataset;
form.addEventListener("input", () => (unsaved = true));
form.addEventListener("submit", () => (unsaved = false));
window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
// What the digits do on this question is kept for the tab, so that only its own marker can change it.
const storageKey = `keys ${form.dataset.question}`;
if (form.id === "mark") setUpMarking();
else form.addEventListener("submit", () => sessionStorage.removeItem(storageKey));

function setUpMarking() {
  const { score, comment, item_points: itemPoints } = form.elements;
  const notice = document.getElementById("keys");
  const items = [...form.querySelectorAll("[name=items]")];
  const numbered = items.filter((item) => item.dataset.number !== "0");
  const shown = Object.fromEntries(numbered.map((item) => [item.dataset.number, item.value]));
  const before = JSON.parse(sessionStorage.getItem(storageKey)) ?? { ticks: numbered.length > 0, shown };
  const tickedByKey = new Set();
  let holdsEnter = false;

  function remember(ticks) {
    sessionStorage.setItem(storageKey, JSON.stringify({ ticks, shown }));
  }

  function say(words) {
    notice.textContent = words;
    notice.hidden = false;
  }

  function showTotal() {
    const chosen = items.filter((item) => item.checked);
    const total = chosen.reduce((sum, item) => sum + Number(item.dataset.points), Number(chosen[0]?.dataset.start));
    score.placeholder = chosen.length ? Number(Math.min(Math.max(total, 0), form.dataset.most).toFixed(3)) : "";
  }

  function edit(field) {
    field.focus();
    field.select();
  }

  function giveZero() {
    for (const item of items) item.checked = false;
    showTotal();
    score.value = "0";
    score.focus();
    unsaved = true;
  }

  // A key that ticks nothing shows that the marker meant something else, such as the score 1.5 or 10.
  function pressNumber(character) {
    const item = numbered.find((each) => each.dataset.number === character);
    if (item) {
      item.click();
      tickedByKey.add(item);
    } else if (character === "0" && !holdsEnter && ![...tickedByKey].some((each) => each.checked)) {
      giveZero();
    } else {
      holdsEnter = true;
      say(`The key “${character}” ticks no item. To type a score, press S first.`);
    }
  }

  function pressEnter(target) {
    if (target.closest("#new-item")) {
      document.getElementById("add").click();
    } else if (holdsEnter) {
      holdsEnter = false;
      say(`Not saved yet. ${notice.textContent} To save what is shown, press Enter again.`);
    } else {
      document.getElementById("enter").click();
    }
  }

  function actionFor(event) {
    const { target, key, code } = event;
    if (event.ctrlKey || event.metaKey || event.isComposing) return null;
    if (event.altKey && code === "KeyI" && document.getElementById("new-item")) {
      return () => {
        document.getElementById("new-item").open = true;
        itemPoints.focus();
      };
    }
    if (event.altKey) {
      const element = document.querySelector(`[data-key="${CSS.escape(code)}"]`);
      return element && (() => element.click());
    }
    if (key === "Enter" && !event.shiftKey && !target.matches("a, button, summary")) return () => pressEnter(target);
    if (key === "Escape") return () => target.blur();
    if (target.matches("textarea, input:not([type=checkbox])")) return null;
    const field = { s: score, c: comment }[key.toLowerCase()];
    if (field) return () => edit(field);
    const character = code.match(/^(?:Digit|Numpad)(\d)$/)?.[1] ?? key.match(/^[\d.,]$/)?.[0];
    return character && (() => pressNumber(character));
  }

  for (const item of items) {
    item.addEventListener("change", () => {
      score.value = "";
      showTotal();
      remember(true);
    });
  }
  document.getElementById("add")?.addEventListener("click", () => remember(true));
  score.addEventListener("input", () => {
    holdsEnter = false;
    if (!numbered.length) remember(false);
  });
  for (const button of document.querySelectorAll("[data-comment]")) {
    button.addEventListener("click", () => {
      comment.value = button.dataset.comment;
      if (button.dataset.score && !items.some((item) => item.checked)) score.value = Number(button.dataset.score);
      (before.ticks ? comment : score).focus();
      unsaved = true;
    });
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
  remember(before.ticks);
  const changed = Object.keys(before.shown).filter((number) => before.shown[number] !== shown[number]);
  if (!before.ticks) {
    if (numbered.length) say("This question now has a rubric. Digits still type a score until you tick an item.");
    // A quick marker may have begun to type already.
    if (score.value === score.defaultValue) edit(score);
  } else if (!numbered.length) {
    say("This question no longer has rubric items. To type a score, press S first.");
    notice.focus();
  } else if (changed.length) {
    say(`The rubric has changed since your last answer: look at item ${changed.join(", ")}.`);
  }
}
