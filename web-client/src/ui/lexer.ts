// Markdown as tokens, at a cost that hostile text cannot blow up.

import { Lexer, type MarkedToken, type Token, Tokenizer, type Tokens, getDefaults } from "marked";

const MAX_DEPTH = 24;
const MAX_CELLS = 10_000;

class BoundedTokenizer extends Tokenizer {
  #cells = 0;

  // Short rows are padded, so a small text could ask for millions of cells.
  override table(source: string): Tokens.Table | undefined {
    const rows = this.rules.block.table.exec(source)?.[0].trimEnd().split("\n");
    // The second row is the rule, with a run of dashes for each column.
    const columns = rows?.[1]?.match(/-+/g)?.length;
    const cells = rows && columns ? (rows.length - 1) * columns : Infinity;
    const table = this.#cells + cells <= MAX_CELLS ? super.table(source) : undefined;
    if (table) this.#cells += cells;
    return table;
  }
}

class BoundedLexer extends Lexer {
  #depth = 0;

  #nested<Result>(lex: () => Result): Result {
    if (++this.#depth > MAX_DEPTH) throw new RangeError("nested too deeply");
    const result = lex();
    this.#depth--;
    return result;
  }

  override blockTokens<List extends Token[]>(source: string, tokens?: List, clipped?: boolean): List {
    return this.#nested(() => super.blockTokens(source, tokens, clipped) as List);
  }

  override inlineTokens(source: string, tokens?: Token[]): Token[] {
    return this.#nested(() => super.inlineTokens(source, tokens));
  }
}

/** The blocks of a text. One that cannot be read as Markdown becomes a single literal block. */
export function lex(text: string): MarkedToken[] {
  try {
    return new BoundedLexer({ ...getDefaults(), tokenizer: new BoundedTokenizer() }).lex(text) as MarkedToken[];
  } catch {
    return [{ type: "html", raw: text, text, pre: false, block: true }];
  }
}

/** Lexes a text that grows. Only its last blocks are read again; the others stay the same objects. */
export class GrowingText {
  #settled: MarkedToken[] = [];
  #settledText = "";

  blocks(text: string): MarkedToken[] {
    if (!text.startsWith(this.#settledText)) [this.#settled, this.#settledText] = [[], ""];
    const rest = text.slice(this.#settledText.length);
    const fresh = lex(rest);
    const all = [...this.#settled, ...fresh];

    // The last block may yet turn out to continue the one before it, as `2` does once it is `2. x`.
    const last = fresh.findLastIndex(({ type }) => type !== "space");
    const open = fresh.findLastIndex(({ type }, index) => index < last && type !== "space");
    const done = fresh.slice(0, Math.max(open, 0));
    const doneText = done.map(({ raw }) => raw).join("");
    if (rest.startsWith(doneText)) {
      this.#settled.push(...done);
      this.#settledText += doneText;
    }
    return all;
  }
}
