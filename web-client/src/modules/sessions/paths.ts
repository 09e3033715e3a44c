export const SESSION_PATH = /^\/s\/([^/]+)(?:\/(changes|timeline|details))?$/;

export function sessionPath(id: string): string {
  return `/s/${encodeURIComponent(id)}`;
}
