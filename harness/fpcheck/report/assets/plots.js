// Draws an op's plots, from the data that `report/plots.py` has put in its page.

function chartsOf(plot, section) {
  const drawn = plot.series.filter((series) => series.errors);
  const charts = [new Histogram(section.querySelector(".histogram"), plot)];
  if (plot.paired) {
    const top = greatest(drawn.flatMap((series) => series.errors.largest.flat()), 0.5);
    section.querySelectorAll(".heat").forEach((element, i) => charts.push(new HeatMap(element, plot, drawn[i], top)));
  } else if (drawn.length) {
    charts.push(new LinePlot(section.querySelector(".line"), section.querySelector(".controls"), plot));
  }
  return charts;
}

const sections = document.querySelectorAll("section.plots");
JSON.parse(document.getElementById("plots").textContent).forEach((plot, index) => {
  for (const chart of chartsOf(plot, sections[index])) chart.start();
});
