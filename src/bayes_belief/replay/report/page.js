"use strict";
// Draws each section's plots. The plots of one section share a `context`, through which they follow each other.
const PLOTS = { lanes: showLanes, plane: showPlane, poses: showPoses, closures: showClosures };
let TIME; // the view that all time axes share

readData().then((data) => {
  const [start, end] = data.window;
  TIME = new View([start, end + Math.max((end - start) / 200, 0.05)]); // so that the last step shows
  document.querySelectorAll(".plots").forEach((home, i) => {
    const context = new EventTarget();
    const plots = data.sections[i].map((plot) => [
      addElement(home, "div", plot.small ? "small" : "wide"),
      plot,
    ]);
    plots.sort(([, a], [, b]) => (a.type === "plane") - (b.type === "plane")); // a map reads its times from the lanes
    for (const [place, plot] of plots) PLOTS[plot.type](place, plot, context);
  });
  document.body.dataset.ready = true;
});
