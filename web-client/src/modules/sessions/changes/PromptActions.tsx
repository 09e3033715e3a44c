interface PromptActionsProps {
  /** The `messageId` of the prompt. */
  messageId: string;
  turn: number | undefined;
  text: string;
  images: import("../../../generated/types.js").ImageInfo[] | undefined;
}

/** What can be done with a prompt in the chat. */
export function PromptActions(_: PromptActionsProps) {
  return null;
}
