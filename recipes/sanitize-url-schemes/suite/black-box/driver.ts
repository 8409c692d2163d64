import { sanitizeUrl } from "../src/index";

export function sanitize(url: string): string {
  return sanitizeUrl(url);
}
