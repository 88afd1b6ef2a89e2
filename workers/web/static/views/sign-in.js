import { call } from "../api.js";
import { heading } from "../cards.js";
import { attempt, h, onSubmit } from "../dom.js";

export default function signIn() {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const output = h("div");
  const submit = async () => {
    await call("POST", "session", null, { Authorization: `Bearer ${token.value.trim().replace(/[^!-~]/g, "?")}` }).catch((error) => {
      throw error.status === 401 ? new Error("That is not this server’s token.") : error;
    });
    location.reload();
  };
  return h(
    "div.reading",
    heading("Sign in", "Whoever started this server has its token."),
    h("form.panel.stack", { onsubmit: onSubmit(() => attempt(output, "Checking…", submit)) }, h("label", "Token", token), h("div.buttons", h("button.primary", "Sign in")), output),
  );
}
