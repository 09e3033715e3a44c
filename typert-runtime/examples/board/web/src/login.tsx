// Logging in, and signing up.

import { useMutation } from "@tanstack/react-query";
import { Field, Form } from "./forms.js";
import { queries, resetSession } from "./remote.js";

export function Login() {
  const logIn = useMutation({ ...queries.accounts.logIn.mutationOptions(), onSuccess: resetSession });
  const signUp = useMutation({ ...queries.accounts.signUp.mutationOptions(), onSuccess: resetSession });
  const latest = signUp.submittedAt > logIn.submittedAt ? signUp : logIn;

  function submit(values: Record<string, string>) {
    const { mutate } = "signUp" in values ? signUp : logIn;
    mutate({ name: values["/name"].trim(), password: values["/password"] });
  }

  return (
    <main>
      <Form id="enter" mutation={latest} fields={["/name", "/password"]} onSubmit={submit}>
        <h2>Log in or sign up</h2>
        <p className="hint">The first account is the admin.</p>
        <label htmlFor="name">Name</label>
        <Field id="name" name="/name" error={latest.error} autoComplete="username" />
        <label htmlFor="password">Password</label>
        <Field id="password" name="/password" error={latest.error} type="password" autoComplete="current-password" />
        <div className="row">
          <button className="primary">Log in</button>
          <button name="signUp">Sign up</button>
        </div>
      </Form>
    </main>
  );
}
