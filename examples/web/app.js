// The address holds all the state: ?name=flask&version=3.0.0.
import { packagePage } from "./package.js";
import { h, loading, muted, packageLink } from "./ui.js";

const main = document.querySelector("main");
const form = document.querySelector("form");
let shown;

const welcome = () =>
  h(
    "div.empty",
    {},
    h("h1", {}, "Look up a Python package"),
    h(
      "p",
      {},
      "Its README, releases and files from PyPI and piwheels, and whether it runs on your Pi.",
    ),
    muted("Try ", packageLink("gpiozero"), " or ", packageLink("numpy"), "."),
    muted("With the sample snapshot, try ", packageLink("demo-weather-station"), "."),
  );

function show() {
  shown = location.search;
  const parameters = new URLSearchParams(shown);
  const name = parameters.get("name")?.trim() ?? "";
  form.elements.name.value = name;
  document.title = name ? `${name} · Python packages` : "Python packages";
  main.replaceChildren(
    name ? loading(() => packagePage(name, parameters.get("version"))) : welcome(),
  );
}

function go(address) {
  history.pushState(null, "", address);
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  go(`?${new URLSearchParams(new FormData(form))}`);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="?"]');
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(link.href);
  }
});

// A jump to a heading of the README changes the history too, but not the page.
addEventListener("popstate", () => location.search !== shown && show());
show();
