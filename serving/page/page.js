const WORDS = { ok: "live", stale: "frames too old", lost: "camera lost", down: "not connected" };
const element = (id) => document.getElementById(id);
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const means = {};

function fill(id, rows) {
  element(id).replaceChildren();
  for (const cells of rows) {
    const row = element(id).insertRow();
    for (const cell of cells) row.insertCell().textContent = cell;
  }
}

function place(pose) {
  const T = pose.T_robot_object ?? pose.T_camera_object;
  return [0, 1, 2].map((axis) => (T ? T[axis][3].toFixed(4) : "-"));
}

function show({ status, poses, frame, dropped, stage_ms = {} }) {
  document.body.className = status;
  element("status").textContent = WORDS[status];
  element("counts").textContent = frame == null ? "" : `frame ${frame}, ${dropped} dropped`;
  fill("poses", poses.map((p) => [p.object, p.track ?? "-", p.confidence.toFixed(2), ...place(p)]));
  const [first] = poses;
  element("frame").textContent =
    !first ? (status === "ok" ? "Nothing in view." : "")
    : !first.T_camera_object ? "Uncalibrated preview: no metric pose."
    : `In the ${first.T_robot_object ? "robot" : "camera"}'s frame.`;
  for (const [stage, ms] of Object.entries(stage_ms)) means[stage] = 0.95 * (means[stage] ?? ms) + 0.05 * ms;
  fill("stages", Object.entries(means).map(([stage, ms]) => [stage, ms.toFixed(1)]));
}

async function forever(task, restMs) {
  for (;;) {
    await task().catch(() => pause(500));
    await pause(restMs);
  }
}

async function followPoses() {
  try {
    const response = await fetch("poses" + location.search);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let text = "", chunk; !(chunk = await reader.read()).done; ) {
      const lines = (text + chunk.value).split("\n");
      text = lines.pop();
      if (lines.length) show(JSON.parse(lines.at(-1)));
    }
  } finally {
    show({ status: "down", poses: [] });
  }
}

async function nextPicture() {
  const response = await fetch("overlay.jpg" + location.search);
  if (response.status !== 200) return;
  const image = element("overlay"), old = image.src;
  image.src = URL.createObjectURL(await response.blob());
  URL.revokeObjectURL(old);
}

forever(followPoses, 500);
forever(nextPicture, 66);
