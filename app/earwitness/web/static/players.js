// Players: one plays at a time, a line follows it, and a click on a track seeks.

export const play = (audio) => audio.play().catch(() => {}); // a browser may refuse, and the controls remain

// Media events do not bubble, so these listen on the way down.
document.addEventListener("play", ({ target }) => {
  for (const other of document.querySelectorAll("audio")) if (other !== target) other.pause();
  const follow = () => {
    movePlayhead(target);
    if (!target.paused) requestAnimationFrame(follow);
  };
  follow();
}, true);
document.addEventListener("timeupdate", ({ target }) => movePlayhead(target), true);

function movePlayhead(audio) {
  const player = audio.closest(".player");
  for (const line of player?.querySelectorAll(".playhead") ?? []) {
    line.setAttribute("x", `${(100 * audio.currentTime) / (audio.duration || player.dataset.duration)}%`);
  }
}

document.addEventListener("click", ({ target, clientX }) => {
  const track = target.closest(".track");
  const player = track?.closest(".player");
  const audio = player?.querySelector("audio");
  if (!audio) return;
  const { left, width } = track.getBoundingClientRect();
  audio.currentTime = ((clientX - left) / width) * (audio.duration || player.dataset.duration);
});

const autoplay = document.getElementById("autoplay");
if (autoplay) {
  autoplay.checked = localStorage.autoplay === "true";
  autoplay.addEventListener("change", () => (localStorage.autoplay = autoplay.checked));
  if (autoplay.checked) play(document.querySelector(".player audio"));
}
