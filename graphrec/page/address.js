// What is being looked at lives in the address, so Back and bookmarks work.

export const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function address(changes) {
  const next = Object.entries({ ...currentView(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(next)}`;
}

export const subjectAddress = (kind, id) => address({ user: null, item: null, why: null, [kind]: id });
