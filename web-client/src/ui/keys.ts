/** The `keyCode` of a key that an input method has handled. */
const HANDLED_BY_INPUT_METHOD = 229;

/**
 * Whether a key belongs to the composing of a character, as in Korean. Safari ends the composition
 * before it reports the key that did so, and there only the code tells.
 */
export function isComposing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === HANDLED_BY_INPUT_METHOD;
}
