import { Button } from "../ui/controls.js";

const TRIED = "login-tried";
const refused = sessionStorage.getItem(TRIED) !== null;
sessionStorage.removeItem(TRIED);

export function Login() {
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const typed = String(new FormData(event.target as HTMLFormElement).get("token")).trim();
    const token = (URL.canParse(typed) && new URL(typed).searchParams.get("token")) || typed;
    sessionStorage.setItem(TRIED, "");
    // The host trades the token for a cookie, and sends the browser back here without it.
    location.replace(`${location.pathname}?${new URLSearchParams({ token })}`);
  };
  return (
    <main class="login">
      <form onSubmit={submit}>
        <img src="/icon.svg" alt="" width={36} height={36} />
        <h1>Log in to the harness</h1>
        <p>
          Open the link that <code>harness web</code> printed when it started, or paste the link or its token here.
        </p>
        <label class="field">
          Token
          <input name="token" type="password" autocomplete="off" required autofocus />
        </label>
        {refused && (
          <p class="problem" role="alert">
            That token was not accepted.
          </p>
        )}
        <Button type="submit" look="primary">
          Log in
        </Button>
      </form>
    </main>
  );
}
