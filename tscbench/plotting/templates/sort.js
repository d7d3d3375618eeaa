for (const header of document.querySelectorAll("table.sortable th")) {
  header.addEventListener("click", () => {
    const body = header.closest("table").tBodies[0];
    const direction = header.ariaSort === "ascending" ? -1 : 1;
    const keyOf = (row) => row.cells[header.cellIndex].dataset.key ?? row.cells[header.cellIndex].textContent;
    const compare = header.classList.contains("number")
      ? (a, b) => a - b
      : new Intl.Collator("en", { numeric: true }).compare;
    const rows = [...body.rows].map((row) => [keyOf(row), row]);
    // Blanks stay at the bottom in both directions.
    rows.sort(([a], [b]) => (a === "") - (b === "") || direction * compare(a, b));
    body.append(...rows.map(([, row]) => row));
    for (const other of header.parentElement.children) other.ariaSort = null;
    header.ariaSort = direction === 1 ? "ascending" : "descending";
  });
}
