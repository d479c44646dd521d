// Making elements, moving the focus, and showing what went wrong.

export const $ = (selector) => document.querySelector(selector);
export const nameOf = (row) => row.title ?? row.item ?? row.id;
export const number = (value) => Number(value.toPrecision(3)).toString();
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

// Children that are strings become text, never markup.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null));
  return made;
}

export function row(href, name, figure, current) {
  const link = element("a", { href, title: name, tabIndex: -1 }, element("span", {}, name), element("small", {}, figure));
  if (current) link.ariaCurrent = "true";
  return element("li", {}, link);
}

// A list is one stop for Tab, however long it is. The arrow keys move within it.
export function fillList(list, rows) {
  list.replaceChildren(...rows);
  (list.querySelector("[aria-current]") ?? list.querySelector("a"))?.setAttribute("tabindex", 0);
  list.onkeydown = (event) => {
    const links = [...list.querySelectorAll("a")];
    const at = links.indexOf(event.target);
    const next = links[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    focusOn(next);
  };
  return list;
}

function focusOn(control, options) {
  control.closest("ol, ul")?.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  control.tabIndex = 0;
  control.focus(options);
}

// If the change replaces the focused control, the focus goes to its like in the same section.
export function keepingFocus(change) {
  const focused = document.activeElement;
  const section = focused.closest("section")?.id;
  change();
  if (!section || focused.checkVisibility()) return;
  const alike = [...document.querySelectorAll(`#${section} ${focused.tagName}`)].filter((one) => one.checkVisibility());
  const control = alike.find((one) => one.textContent === focused.textContent) ?? alike[0];
  focusOn(control ?? $("#subject h1"), { preventScroll: true });
}

export function report(error) {
  $("#login").hidden = error?.status !== 401;
  $("#problem").hidden = !error?.message;
  $("#problem span").textContent = error?.message ?? "";
  $("#retry").hidden = error?.status !== 503;
  document.body.classList.toggle("stale", error?.status === 503 || error?.status === 401);
}

export const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    report(error);
  }
};

let waiting = 0;

// While the page waits for the server, it says so.
export const isBusy = () => waiting > 0;

export async function whileBusy(action) {
  document.body.ariaBusy = ++waiting > 0;
  try {
    await action();
  } finally {
    document.body.ariaBusy = --waiting > 0;
  }
}

export function onSubmit(form, action) {
  form.onsubmit = reporting((event) => {
    event.preventDefault();
    return action(form);
  });
  return form;
}
