const part = (id) => document.getElementById(id);
const { pictures, shots, steps } = JSON.parse(part("episode").textContent);
const last = steps.length - 1;
let at = 0;
let timer = null;

function show(step) {
  at = Math.max(0, Math.min(step, last));
  const { headline, about, voices } = steps[at];
  part("position").value = at;
  part("count").textContent = at < last ? `Step ${at + 1} of ${last}` : "End";
  part("headline").textContent = headline;
  part("about").textContent = about;
  if (pictures.length) part("picture").src = pictures[shots[at]];
  [...part("wishes").tBodies[0].rows].forEach((row, voice) => {
    const [wish, loss, length, led] = voices[voice] ?? ["–", "–", 0, false];
    row.querySelector(".wish").textContent = wish;
    row.querySelector(".loss").textContent = loss;
    row.querySelector(".bar span").style.width = `${100 * length}%`;
    row.classList.toggle("led", led);
  });
  if (at === last) pause();
}

function pause() {
  clearInterval(timer);
  timer = null;
  part("play").textContent = "Play";
}

function play() {
  if (at === last) show(0);
  timer = setInterval(() => show(at + 1), last > 30 ? 250 : 700);
  part("play").textContent = "Pause";
}

function goTo(step) {
  pause();
  show(step);
}

part("play").onclick = () => (timer ? pause() : play());
part("picture")?.addEventListener("load", ({ target }) => {
  target.classList.toggle("wide", target.naturalWidth > 2 * target.naturalHeight);
});
part("back").onclick = () => goTo(at - 1);
part("next").onclick = () => goTo(at + 1);
part("position").oninput = (event) => goTo(Number(event.target.value));
part("player").onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move) return;
  event.preventDefault();
  goTo(at + move);
};
show(0);
