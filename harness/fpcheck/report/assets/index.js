// Sorts and filters the index. The page arrives with the failures first.
const table = document.getElementById("matrix");
const rows = [...table.tBodies[0].rows];
const headings = [...table.tHead.rows[0].cells];
const [search, show] = ["search", "show"].map((id) => document.getElementById(id));
const STORAGE_KEY = `fpcheck ${location.pathname}`;
let sorted = null; // The name of a column, and a direction of 1 or -1.

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const matches = [...row.querySelectorAll("td[data-name]")].filter((cell) => {
      const match =
        words.every((word) => cell.dataset.name.toLowerCase().includes(word)) &&
        cell.dataset.marks.split(",").some((mark) => mark.startsWith(show.value));
      cell.classList.toggle("unmatched", !match);
      return match;
    });
    row.hidden = matches.length === 0;
  }
  document.getElementById("nothing").hidden = rows.some((row) => !row.hidden);
}

function sort() {
  const column = headings.findIndex((heading) => heading.textContent === sorted?.name);
  if (column < 0) return;
  for (const heading of headings) heading.ariaSort = null;
  headings[column].ariaSort = sorted.direction > 0 ? "ascending" : "descending";
  const order = (...pair) => {
    const [a, b] = pair.map((row) => row.cells[column]);
    const byName = pair[0].cells[0].textContent.localeCompare(pair[1].cells[0].textContent);
    if (column === 0) return sorted.direction * byName;
    if (!a.dataset.error || !b.dataset.error) return !a.dataset.error - !b.dataset.error || byName;
    return sorted.direction * (a.dataset.error - b.dataset.error) || byName;
  };
  table.tBodies[0].append(...rows.toSorted(order));
}

// A browser may refuse all storage, and then the index only forgets its view.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

function update() {
  filter();
  sort();
  const view = { search: search.value, show: show.value, sorted };
  withStorage((storage) => storage.setItem(STORAGE_KEY, JSON.stringify(view)));
}

function sortBy(heading) {
  const name = heading.textContent;
  const atFirst = heading.cellIndex === 0 ? 1 : -1; // The largest errors come first.
  sorted = { name, direction: sorted?.name === name ? -sorted.direction : atFirst };
  update();
}

const earlier = withStorage((storage) => JSON.parse(storage.getItem(STORAGE_KEY)));
if (earlier) ({ search: search.value, show: show.value, sorted } = earlier);
update();
for (const control of [search, show]) control.addEventListener("input", update);
for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
