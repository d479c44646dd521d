// The controls that change what a user has rated or bought.

import { call } from "./api.js";
import { element, isBusy, onSubmit, reporting, whileBusy } from "./dom.js";

const MOST_BUTTONS = 21;

let lastChange = Promise.resolve();

// `rated` is the user's entry for the item, if any. `changed` is awaited after each change.
export function rateControls(pair, overview, rated, changed) {
  const change = (method, values) =>
    whileBusy(async () => {
      // Changes are sent in turn, so that the last click wins.
      const send = () => call("rate", { ...pair, ...values }, method);
      await (lastChange = lastChange.then(send, send));
      await changed();
    });
  const button = (label, method, values, ariaPressed) => {
    // A rating can safely be set twice. Adding or removing cannot, so those pass over the second
    // click of a double-click, and any click while what the button shows may be out of date.
    const isRepeat = (event) => values?.rating === undefined && (event.detail > 1 || isBusy());
    return element("button", { onclick: reporting((event) => isRepeat(event) || change(method, values)), ariaPressed }, label);
  };
  const remove = rated ? [button("Remove", "DELETE")] : [];
  const { kind, low, high, step } = overview;
  if (low == null) {
    if (!rated) return [button("Add to history", "POST")];
    if (kind !== "counts") return remove;
    return [button("Add one more", "POST"), ...(rated.rating > 1 ? [button("Remove one", "POST", { count: -1 })] : remove)];
  }
  const length = Math.round((high - low) / step) + 1;
  if (length > MOST_BUTTONS) {
    const input = element("input", { type: "number", min: low, max: high, step, value: rated?.rating, required: true, ariaLabel: "Rating" });
    const form = element("form", {}, input, " ", element("button", {}, "Rate it"));
    return [onSubmit(form, () => change("POST", { rating: input.valueAsNumber })), ...remove];
  }
  const values = Array.from({ length }, (_, n) => Number((low + n * step).toFixed(6)));
  return ["Rate it", ...values.map((rating) => button(`${rating}`, "POST", { rating }, rating === rated?.rating)), ...remove];
}
