// Asks for the token of a gateway that needs one.
import { setToken } from "../api.js";
import { h, muted, notice } from "../parts/elements.js";
import { field, input, submit } from "../parts/forms.js";
import { show } from "../router.js";

export function signInScreen(wasRefused) {
  const box = input("token", "", {
    type: "password",
    autocomplete: "off",
    required: true,
    pattern: "\\s*([Bb]earer +)?[!-~]+\\s*",
  });
  function onsubmit(event) {
    event.preventDefault();
    setToken(box.value.trim().replace(/^bearer +/i, ""));
    show();
  }
  return h(
    "div.narrow",
    h("h1", "This gateway needs a token"),
    muted("It is kept until you close this tab."),
    wasRefused && h("div", { role: "alert" }, notice("bad", "The gateway refused that token.")),
    h("form.controls", { onsubmit }, field("API token", box), submit("Continue")),
  );
}
