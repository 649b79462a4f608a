import { explain, Refusal } from "./api.js";

/**
 * Something from the history. It loads beside the page's poll, which a slow disk must not hold up.
 * @template Data
 */
export class Feed {
  /** @type {Data | null} */
  data = null;
  /** @type {string | null} */
  error = null;

  #question = "";
  #answered = "";
  #dueAt = 0;
  #loading = new AbortController();
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /**
   * Loads unless the same question is being answered, or its answer is still good.
   * @param {unknown[]} question
   * @param {(signal: AbortSignal) => Promise<Data>} load
   * @param {(data: Data) => number} goodFor in milliseconds
   */
  async ask(question, load, goodFor) {
    const asked = JSON.stringify(question), started = Date.now();
    if (asked === this.#question && started < this.#dueAt) return;
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    this.#question = asked;
    this.#dueAt = Infinity;
    try {
      const data = await load(signal);
      if (signal.aborted) return;
      // However many pages are open, each leaves the history idle for most of the time.
      this.#dueAt = started + Math.max(goodFor(data), 4 * (Date.now() - started));
      [this.data, this.error, this.#answered] = [data, null, asked];
    } catch (error) {
      if (signal.aborted) return;
      this.#dueAt = 0;
      this.error = explain(error);
      if (this.#answered !== asked || error instanceof Refusal) this.data = null;
    }
    this.#changed();
  }
}
