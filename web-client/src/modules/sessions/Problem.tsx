/** A message that the host words for a terminal, shown as a sentence with its `commands` as code. */
export function Problem({ text }: { text: string }) {
  const sentence = text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
  return <WithCode text={sentence} />;
}

/** Shows what stands between backticks as code. */
export function WithCode({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</>;
}
