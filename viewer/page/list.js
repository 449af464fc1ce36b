/* exported LongList */

const ROW_HEIGHT = 22;

/** Browsers limit an element's height, so a longer list scrolls in proportion. */
const MAX_LIST_HEIGHT = 8e6;

/** Any number of rows, of which only those in sight exist. */
class LongList {
  /**
   * @param {HTMLElement} scroller
   * @param {(index: number) => HTMLElement} makeRow
   * @param {HTMLElement} [heading]
   */
  constructor(scroller, makeRow, heading) {
    this.scroller = scroller;
    this.makeRow = makeRow;
    this.heading = heading;
    this.count = 0;
    this.rows = element("div", "rows");
    this.spacer = element("div", "spacer", this.rows);
    fill(scroller, heading, this.spacer).classList.add("long-list");
    scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(scroller);
  }

  /** @param {number} count */
  setCount(count) {
    this.count = count;
    this.spacer.style.height = `${Math.min(count * ROW_HEIGHT, MAX_LIST_HEIGHT)}px`;
    this.draw();
  }

  get sight() {
    return this.scroller.clientHeight - (this.heading ? this.heading.offsetHeight : 0);
  }

  /** Pixels of the list for each pixel of scrolling. */
  get speed() {
    const height = this.count * ROW_HEIGHT;
    return height > MAX_LIST_HEIGHT ? (height - this.sight) / (MAX_LIST_HEIGHT - this.sight) : 1;
  }

  /** How many pixels of the list lie above those in sight. */
  get top() {
    return this.scroller.scrollTop * this.speed;
  }

  set top(pixels) {
    this.scroller.scrollTop = pixels / this.speed;
    this.draw();
  }

  draw() {
    const { top } = this;
    const first = Math.floor(top / ROW_HEIGHT);
    const count = clamp(Math.ceil(this.sight / ROW_HEIGHT) + 1, 0, this.count - first);
    this.rows.style.top = `${this.scroller.scrollTop - (top % ROW_HEIGHT)}px`;
    fill(this.rows, ...Array.from({ length: count }, (_, i) => this.makeRow(first + i)));
  }

  /**
   * Scrolls a little for a row that is near, and centres one that is not.
   * @param {number} index
   */
  reveal(index) {
    const { top } = this;
    const lowest = index * ROW_HEIGHT;
    const near = clamp(top, lowest + ROW_HEIGHT - this.sight, lowest);
    this.top = Math.abs(near - top) <= 2 * ROW_HEIGHT ? near : lowest - this.sight / 2;
  }
}
