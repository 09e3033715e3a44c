/** A message that the host words for a terminal, shown as a sentence with its `commands` as code. */
export function Problem({ text }: { text: string }) {
  const sentence = text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
  const parts = sentence.split("`");
  return <>{parts.map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</>;
}
