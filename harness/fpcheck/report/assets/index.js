// Sorts and filters the index. The page arrives with the failures first.
const table = document.getElementById("matrix");
const rows = [...table.tBodies[0].rows];
const [search, show] = ["search", "show"].map((id) => document.getElementById(id));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const matches = [...row.querySelectorAll("td[data-name]")].filter((cell) => {
      const badges = [...cell.querySelectorAll(".badge")].map((badge) => badge.textContent);
      const match =
        words.every((word) => cell.dataset.name.toLowerCase().includes(word)) &&
        badges.some((badge) => badge.startsWith(show.value));
      cell.classList.toggle("unmatched", !match);
      return match;
    });
    row.hidden = matches.length === 0;
  }
  document.getElementById("nothing").hidden = rows.some((row) => !row.hidden);
}

function sortBy(heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const order = (...pair) => {
    const [a, b] = pair.map((row) => row.cells[heading.cellIndex]);
    if (heading.cellIndex === 0) return direction * a.textContent.localeCompare(b.textContent);
    if (!a.dataset.name || !b.dataset.name) return !a.dataset.name - !b.dataset.name;
    return direction * (a.dataset.severity - b.dataset.severity || b.dataset.error - a.dataset.error);
  };
  table.tBodies[0].append(...rows.sort(order));
}

for (const control of [search, show]) control.addEventListener("input", filter);
for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sortBy(heading));
