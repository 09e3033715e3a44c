const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z";

const PATHS = {
  alert: "M8 2.5l6 10.5H2zM8 6.5v3M8 11.25v.01",
  bell: "M4 11V7a4 4 0 0 1 8 0v4l1.25 1.25H2.75zM6.75 14h2.5",
  book: "M3.5 12.5v-9A1.5 1.5 0 0 1 5 2h7.5v9H5a1.5 1.5 0 0 0 0 3h7.5M6 5h4",
  check: "M3.5 8.5l3 3 6-7",
  chevron: "M6 4l4 4-4 4",
  close: "M4 4l8 8M12 4l-8 8",
  copy: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
  diff: "M8 2.5v7M4.5 6h7M4.5 13h7",
  done: `${RING}M5.5 8.25l1.75 1.75 3.25-3.75`,
  down: "M8 3v10M4 9l4 4 4-4",
  edit: "M2.5 13.5l.75-3L11 2.75 13.25 5 5.5 12.75zM9.5 4.25l2.25 2.25",
  faces: "M8 2l6 4.4-2.3 7.1H4.3L2 6.4zM8 8.25v.01",
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  fork: "M4.5 2.5v11M4.5 10c0-3 7-1 7-5.5M9.5 4.5l2-2 2 2",
  globe: `${RING}M2 8h12M8 2c-3 3.5-3 8.5 0 12 3-3.5 3-8.5 0-12z`,
  goal: `${RING}M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z`,
  half: `${RING}M8 5v3l2 1.25`,
  image: "M2.5 3h11v10h-11zM2.5 11l3.25-3 2.75 2.5 1.75-1.5 3.25 2.75M10.5 6v.01",
  info: `${RING}M8 7.5V11M8 5.25v.01`,
  key: "M5.25 8a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5zM7.25 8.75L13 3M11 5l2 2",
  list: "M6 4h7.5M6 8h7.5M6 12h7.5M2.75 4h.01M2.75 8h.01M2.75 12h.01",
  logout: "M6.5 2.5H3v11h3.5M7 8h6.5M11 5.25L13.75 8 11 10.75",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  model: "M4.5 4.5h7v7h-7zM6.5 2v2.5M9.5 2v2.5M6.5 11.5V14M9.5 11.5V14M2 6.5h2.5M2 9.5h2.5M11.5 6.5H14M11.5 9.5H14",
  moon: "M13.5 9.5A6 6 0 0 1 6.5 2.5a5.75 5.75 0 1 0 7 7z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  plan: "M2 4l4-1.5L10 4l4-1.5V12l-4 1.5L6 12l-4 1.5zM6 2.5V12M10 4v9.5",
  play: "M5 3l7.5 5L5 13z",
  plus: "M8 3v10M3 8h10",
  question: `${RING}M6.25 6.5a1.75 1.75 0 1 1 2.6 1.5c-.55.3-.85.55-.85 1.1M8 11.25v.01`,
  redo: "M10.5 3l3 3-3 3M13.5 6H6a3.5 3.5 0 0 0 0 7h3",
  ring: RING,
  screen: "M2 3h12v8H2zM6 13.5h4",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3",
  shield: "M8 2l5 1.75V8c0 3-2.25 5-5 6-2.75-1-5-3-5-6V3.75z",
  stop: "M4.5 4.5h7v7h-7z",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  terminal: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 9h7l.5-9M6.75 7v4M9.25 7v4",
  tree: "M2.5 2.5h4v3h-4zM9.5 6h4v3h-4zM9.5 11h4v3h-4zM4.5 5.5v7h5M4.5 7.5h5",
  undo: "M5.5 3l-3 3 3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  up: "M8 13V3M4 7l4-4 4 4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
