// Chooses the screen for the address.
import { hasToken } from "./api.js";
import { config } from "./config.js";
import { searchBox } from "./parts/search-box.js";
import { show, startRouter } from "./router.js";
import { advisoryScreen } from "./screens/advisory.js";
import { checkScreen } from "./screens/check.js";
import { homeScreen } from "./screens/home.js";
import { installScreen } from "./screens/install.js";
import { packageScreen } from "./screens/package.js";
import { resultsScreen } from "./screens/results.js";
import { signInScreen } from "./screens/sign-in.js";

let wasRefused = false;

function screenFor(state) {
  if (config.needsToken && !hasToken()) return [() => signInScreen(wasRefused), "Sign in"];
  if (state.view === "install") return [installScreen, "Will it install?"];
  if (state.view === "check") return [checkScreen, "Check a project"];
  if (state.advisory) return [advisoryScreen, state.advisory];
  if (state.package) return [packageScreen, `${state.package} ${state.version ?? ""}`.trim()];
  return state.q ? [resultsScreen, state.q] : [homeScreen, "Python packages"];
}

addEventListener("token-refused", () => {
  wasRefused = true;
  if (config.needsToken) show();
});

startRouter((state) => {
  const [screen, title] = screenFor(state);
  document.title = `${title} · Wheelgraph`;
  const hasOwnBox = screen === homeScreen || (config.needsToken && !hasToken());
  document.getElementById("bar-search").replaceChildren(hasOwnBox ? "" : searchBox(state.q));
  document.querySelector("main").replaceChildren(screen(state));
});
