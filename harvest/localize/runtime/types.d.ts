/** A URL that the crawl met, as the table lists it. */
interface Saved {
  url: string;
  /** Relative to site/ and percent-encoded. Empty where the server had no such thing. */
  file: string;
  /** Relative to site/, where scripts read the body. */
  sidecar?: string;
  /** It is a module, which no script tag can load from disk. */
  module?: boolean;
  /** Where its redirects end. */
  final?: string;
  /** Asking for it may change the site. */
  acts?: boolean;
  /** It is a page that has scripts. */
  scripted?: boolean;
}

/** What a side-car registers. */
interface Content {
  url: string;
  type: string;
  status?: number;
  text?: string;
  base64?: string;
  /** A script, rewritten for the runtime. */
  code?: string;
}

interface Table {
  rows: Saved[];
  /** How many files hold the other rows. */
  pieces: number;
  /** What workers load while they block, and so must be handed beforehand. */
  workers: string[];
  ads: string[];
  /** CSS that hides consent banners. */
  hidden: string;
  /** It was fetched in the user's name. */
  private: boolean;
}

/** How a page or a worker reaches the copy. */
interface Source {
  /** The online address that a reference stands for, or null for one that needs no help. */
  original(reference: string | URL): string | null;
  /** Null leaves the request to the browser, whose policy refuses it. */
  read(url: string): Promise<Content | null>;
  readNow(url: string): Content | undefined;
}

interface ImportMap {
  imports?: Record<string, string>;
  scopes?: Record<string, Record<string, string>>;
}

/** What a missing file was wanted as. "worker" covers all that a script reads while it blocks. */
type Use = "asset" | "data" | "module" | "worker";

/** By the URL asked for. */
type Graph = Map<string, Content>;

/** The project's key, which the page's first script sets. */
declare const __harvestKey: string;

declare function importScripts(...urls: string[]): void;
