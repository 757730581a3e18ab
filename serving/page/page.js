// Shows the newest poses and the newest picture, and keeps asking while the server is away.

const STATUS_WORDS = {
  ok: "live",
  stale: "frames too old",
  lost: "camera lost",
  down: "not connected",
};
const RETRY_MS = 500;
const PICTURE_INTERVAL_MS = 66; // the server draws at most 15 a second
const NEWEST_SHARE = 0.05; // of a stage's running mean
const TRANSLATION_COLUMN = 3;
const HTTP_OK = 200;

const meanMsByStage = {};

function element(id) {
  return document.getElementById(id);
}

function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

function fillTable(id, rows) {
  const body = element(id);
  body.replaceChildren();
  for (const cells of rows) {
    const row = body.insertRow();
    for (const cell of cells) {
      row.insertCell().textContent = cell;
    }
  }
}

function positionCells(pose) {
  const transform = pose.T_robot_object ?? pose.T_camera_object;
  if (!transform) {
    return ["-", "-", "-"];
  }
  return transform.slice(0, 3).map((row) => row[TRANSLATION_COLUMN].toFixed(4));
}

function poseCells(pose) {
  return [pose.object, pose.track ?? "-", pose.confidence.toFixed(2), ...positionCells(pose)];
}

function caption(status, poses) {
  if (poses.length === 0) {
    return status === "ok" ? "Nothing in view." : "";
  }
  if (!poses[0].T_camera_object) {
    return "Uncalibrated preview: no metric pose.";
  }
  return poses[0].T_robot_object ? "In the robot's frame." : "In the camera's frame.";
}

function showStages(msByStage) {
  for (const [stage, ms] of Object.entries(msByStage)) {
    const earlier = meanMsByStage[stage] ?? ms;
    meanMsByStage[stage] = (1 - NEWEST_SHARE) * earlier + NEWEST_SHARE * ms;
  }
  const rows = Object.entries(meanMsByStage).map(([stage, ms]) => [stage, ms.toFixed(1)]);
  fillTable("stages", rows);
}

function showReport({ status, poses, frame, dropped, stage_ms = {} }) {
  document.body.className = status;
  element("status").textContent = STATUS_WORDS[status];
  element("counts").textContent = frame == null ? "" : `frame ${frame}, ${dropped} dropped`;
  fillTable("poses", poses.map(poseCells));
  element("frame").textContent = caption(status, poses);
  showStages(stage_ms);
}

// The query holds the token, if there is one.
function request(path) {
  return fetch(path + location.search);
}

async function followPoses() {
  try {
    const response = await request("poses");
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinishedLine = "";
    while (true) {
      const chunk = await reader.read();
      if (chunk.done) {
        return;
      }
      const lines = (unfinishedLine + chunk.value).split("\n");
      unfinishedLine = lines.pop();
      if (lines.length > 0) {
        showReport(JSON.parse(lines.at(-1)));
      }
    }
  } finally {
    showReport({ status: "down", poses: [] });
  }
}

async function showNextPicture() {
  const response = await request("overlay.jpg");
  if (response.status !== HTTP_OK) {
    return;
  }
  const image = element("overlay");
  const oldAddress = image.src;
  image.src = URL.createObjectURL(await response.blob());
  URL.revokeObjectURL(oldAddress);
}

async function repeatForEver(task, restMs) {
  while (true) {
    try {
      await task();
    } catch {
      await pause(RETRY_MS);
    }
    await pause(restMs);
  }
}

repeatForEver(followPoses, RETRY_MS);
repeatForEver(showNextPicture, PICTURE_INTERVAL_MS);
