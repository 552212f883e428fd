// Light, dark, or as the system says.

const stored = "idmint.theme";

/** @param {HTMLSelectElement} select */
export function startTheme(select) {
  document.documentElement.dataset.theme = select.value = localStorage.getItem(stored) ?? "system";
  select.addEventListener("change", () => {
    document.documentElement.dataset.theme = select.value;
    localStorage.setItem(stored, select.value);
  });
}
