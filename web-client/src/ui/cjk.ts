// Chinese, Japanese and Korean put no space after a word in stars or after a URL, where Markdown expects one.

const SCRIPTS = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー`;
/** A letter of these scripts, or their punctuation. */
const CJK = new RegExp(String.raw`[${SCRIPTS}\u3001-\u303f\u30fb\uff01-\uffee]`, "u");
const PUNCTUATION_BY_STARS = /[^\p{L}\p{N}\s*_~](?:(?=\*{1,3}([\p{L}\p{N}]))|(?<=([\p{L}\p{N}])\*{1,3}.))/gu;

export function hasCjk(text: string): boolean {
  return CJK.test(text);
}

/** Whether a text is Chinese or Japanese, whose lines may break between any two characters. */
export function isUnspaced(text: string): boolean {
  return hasCjk(text) && !/\p{sc=Hangul}/u.test(text);
}

/**
 * By CommonMark, the stars in `**함수(function)**는` close nothing, as they stand between punctuation and a letter.
 * Its CJK-friendly amendment lifts that rule if either is CJK. To that end, this swaps such punctuation for letters.
 */
export function maskPunctuation(text: string): string {
  return text.replace(PUNCTUATION_BY_STARS, (mark, after = "", before = "") =>
    hasCjk(before + mark + after) ? "a".repeat(mark.length) : mark,
  );
}

/** Up to a space or to punctuation that no URL has. */
const URL_LIKE = /^[^\s<、。，．！？：；（）［］｛｝〈-】〔-〛｡-､“”‘’…]*/;
const WORD = new RegExp(`[${SCRIPTS}]+`, "gu");
const PARTICLES = new RegExp(
  "^(?:[은는이가을를에의와과도만로나랑요라고며면든다야죠인임일]|에서|에게|으로|부터|까지|처럼|보다|마다|밖에|하고|대로|" +
    "입니다|입니까|[예에네]요|인데|지만|니까|라서|[였었](?:다|습니다|어요)){1,4}$",
);
/** Particles that hardly any noun ends in, unlike the 도 of 제주도 or the 이 of 고양이. */
const SURE_PARTICLE = /(?<=.)(?:(?:에서|으로|부터|까지)[는도의]?|에[는도]|입니다|이에요|[를는]|을(?<![가마노고]을))$|を[参ご確]/;

/** The start of `text` that belongs to the URL that it begins with. */
export function bareUrl(text: string): string {
  const url = URL_LIKE.exec(text)![0];
  const path = url.search(/(?<![:/])[/?#]/);
  // Where a URL holds a title or a query, `LG전자` and `2024年` are single words.
  let holdsWords = /\/wiki\/|[?&](?:q|query|search|keyword)=/.test(url);
  for (const { 0: word, index } of url.matchAll(WORD)) {
    const [before, after] = [url.slice(0, index), url.slice(index + word.length)];
    const startsPart = /[-/_.=+#:(&?@]/.test(before.at(-1)!);
    if (path < 0 || index < path) {
      if (before.endsWith(".") && /^\.[a-z]/i.test(after)) continue;
      return before;
    }
    const goesOn = /^(?:[-/_=+#&%\w]|[.?]\w)/.test(after);
    if (!goesOn) {
      const isParticle = PARTICLES.test(word) || word.startsWith("を");
      if (startsPart ? isParticle && !holdsWords : isParticle || !holdsWords) return before;
      const particle = word.search(SURE_PARTICLE);
      if (particle >= 0) return before + word.slice(0, particle);
    }
    holdsWords = true;
  }
  return url;
}
