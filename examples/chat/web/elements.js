// All that the page shows goes through these as text, so markup in it is never parsed.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {...(Node | string)} children
 */
export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/**
 * Runs the action, and shows its failure.
 * @param {() => unknown} action
 */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    byId("problem").textContent = error instanceof Error ? error.message : String(error);
  }
}

/**
 * @param {string} id
 * @param {(fields: Record<string, string>, form: HTMLFormElement, button?: string) => unknown} act
 */
export function onSubmit(id, act) {
  const form = /** @type {HTMLFormElement} */ (byId(id));
  form.onsubmit = (event) => {
    event.preventDefault();
    byId("problem").textContent = "";
    /** @type {Record<string, string>} */
    const fields = {};
    new FormData(form).forEach((value, name) => (fields[name] = String(value)));
    attempt(() => act(fields, form, event.submitter?.id));
  };
}
