/* exported Timeline, readMarks */

const GUTTER = 84;
const OVERVIEW_HEIGHT = 12;
const TRACK_HEIGHT = 38;
const BOX_HEIGHT = 20;
const AXIS_HEIGHT = 18;
/** Pixels for each mark: the most, the usual, and the least at which marks stand apart. */
const WIDEST = 150;
const READABLE = 120;
const DISTINCT = 4;

/** Reads the `struct mark` of calls.c. */
async function readMarks() {
  const SIZE = 12;
  const blobs = await Promise.all(data.marks.map(inflate));
  const most = blobs.reduce((sum, blob) => sum + blob.byteLength / SIZE, 0);
  const marks = {
    count: 0,
    calls: new Float64Array(most),
    kinds: new Uint8Array(most),
    tracks: new Uint8Array(most),
    labels: new Uint16Array(most),
    /** @type {number[]} A call, then the position of the mark that waits for it, and so on. */
    waits: [],
  };
  let call = 0;
  for (const bytes of blobs.map((blob) => new DataView(blob))) {
    for (let at = 0; at < bytes.byteLength; at += SIZE) {
      const advance = bytes.getUint32(at, true);
      const awaited = bytes.getUint32(at + 8, true);
      call += advance;
      marks.count += advance ? 1 : 0;
      const index = marks.count - 1;
      marks.calls[index] = call;
      marks.kinds[index] = bytes.getUint8(at + 4);
      marks.tracks[index] = bytes.getUint8(at + 5);
      marks.labels[index] = bytes.getUint16(at + 6, true);
      if (awaited) marks.waits.push(call - awaited, index);
    }
  }
  return marks;
}

/** The marks in order, evenly spaced: a trace has no times, and most calls only set state. */
class Timeline {
  /**
   * @param {Awaited<ReturnType<typeof readMarks>>} marks
   * @param {(call: number) => void} onChoose
   */
  constructor(marks, onChoose) {
    this.marks = marks;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("tracks").firstElementChild);
    const used = new Uint8Array(data.tracks.length);
    for (let i = 0; i < marks.count; i++) used[marks.tracks[i]] = 1;
    this.tracks = data.tracks.map((_, track) => track).filter((track) => used[track]);
    this.canvas.style.height = `${this.trackTop(this.tracks.length) + AXIS_HEIGHT}px`;
    this.first = 0;
    this.scale = READABLE;
    this.chosen = 0;
    if (this.width / marks.count > READABLE / 2) this.zoom(0);
    this.listen(onChoose);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  get width() {
    return this.canvas.clientWidth - GUTTER - 12;
  }

  /** @param {number} row */
  trackTop(row) {
    return OVERVIEW_HEIGHT + row * TRACK_HEIGHT;
  }

  /**
   * The position of the first mark from this call on.
   * @param {number} call
   */
  find(call) {
    return firstWhere(this.marks.count, (i) => this.marks.calls[i] >= call);
  }

  /** @param {number} index */
  left(index) {
    return GUTTER + (index - this.first) * this.scale;
  }

  /** @param {number} index */
  top(index) {
    return this.trackTop(this.tracks.indexOf(this.marks.tracks[index]) + 1) - BOX_HEIGHT - 2;
  }

  /** @param {(call: number) => void} onChoose */
  listen(onChoose) {
    const { canvas, marks } = this;
    let dragged = 0;
    let inOverview = false;
    canvas.onpointerdown = (event) => {
      dragged = 0;
      inOverview = event.offsetY < OVERVIEW_HEIGHT && event.offsetX >= GUTTER;
      canvas.setPointerCapture(event.pointerId);
    };
    /** @param {MouseEvent} event */
    const drag = (event) => {
      dragged += Math.abs(event.movementX);
      if (inOverview) this.centre(((event.offsetX - GUTTER) / this.width) * marks.count);
      else this.first -= event.movementX / this.scale;
      this.draw();
    };
    canvas.onpointermove = (event) => {
      const index = this.markAt(event);
      if (event.buttons) drag(event);
      canvas.title = index < 0 ? "" : `${marks.calls[index]} ${this.label(index)}`;
      canvas.style.cursor = index < 0 ? "" : "pointer";
    };
    canvas.onclick = (event) => {
      const index = this.markAt(event);
      if (inOverview) drag(event);
      else if (dragged < 4 && index >= 0) onChoose(marks.calls[index]);
    };
    canvas.onwheel = (event) => {
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && Math.abs(event.deltaY) >= Math.abs(event.deltaX)) return;
      event.preventDefault();
      this.first += event.deltaX / this.scale;
      this.zoom(zooms ? Math.exp(-event.deltaY / 300) : 1, event.offsetX - GUTTER);
    };
  }

  /**
   * The position of the mark under the pointer, or -1. A narrow mark may be missed a little.
   * @param {MouseEvent} event
   */
  markAt({ offsetX, offsetY }) {
    const track = this.tracks[Math.floor((offsetY - OVERVIEW_HEIGHT) / TRACK_HEIGHT)];
    const under = Math.floor(this.first + (offsetX - GUTTER) / this.scale);
    const reach = offsetX < GUTTER ? -1 : Math.floor(DISTINCT / 2 / this.scale);
    for (let distance = 0; distance <= reach; distance++)
      for (const index of [under - distance, under + distance])
        if (index >= 0 && index < this.marks.count && this.marks.tracks[index] === track)
          return index;
    return -1;
  }

  /** @param {number} index */
  label(index) {
    return data.labels[this.marks.labels[index] - 1] || "";
  }

  /** @param {number} index */
  centre(index) {
    this.first = index + 0.5 - this.width / this.scale / 2;
  }

  /**
   * A factor of 0 fits everything.
   * @param {number} factor
   */
  zoom(factor, x = clamp(this.left(this.find(this.chosen)) - GUTTER, 0, this.width)) {
    const still = this.first + x / this.scale;
    const least = Math.min(this.width / this.marks.count, WIDEST);
    this.scale = clamp(this.scale * factor, least, WIDEST);
    this.first = still - x / this.scale;
    this.draw();
  }

  /**
   * Brings a call in sight, and with it an earlier one.
   * @param {number} call
   */
  choose(call, earlier = call) {
    this.chosen = call;
    const [from, to] = [this.find(earlier), this.find(call)];
    if (this.left(from) < GUTTER || this.left(to + 1) > GUTTER + this.width) {
      this.scale = Math.min(this.scale, this.width / (to - from + 3));
      this.centre((from + to) / 2);
    }
    this.draw();
  }

  /**
   * The call of the next or previous mark, if any.
   * @param {1 | -1} direction
   */
  neighbour(direction) {
    return this.marks.calls[
      direction > 0 ? this.find(this.chosen + 1) : this.find(this.chosen) - 1
    ];
  }

  draw() {
    const { marks, scale } = this;
    this.first = clamp(this.first, 0, marks.count - this.width / scale);
    const start = Math.floor(this.first);
    const end = Math.min(marks.count, Math.ceil(this.first + this.width / scale));
    const pen = paint(this.canvas);
    this.drawTracks(pen, start, end);
    pen.beginPath();
    pen.rect(GUTTER - 2, OVERVIEW_HEIGHT, this.width + 4, this.canvas.clientHeight);
    pen.clip();
    this.drawAxis(pen, start, end);
    this.drawFrames(pen, start, end);
    if (scale < DISTINCT) this.drawDense(pen, start, end);
    else this.drawBoxes(pen, start, end);
    pen.strokeStyle = pen.fillStyle = colour("signal");
    for (let i = 0; scale >= DISTINCT && i < marks.waits.length; i += 2) {
      const to = marks.waits[i + 1];
      if (to >= start && to < end) this.drawArrow(pen, this.find(marks.waits[i]), to, 8);
    }
    pen.lineWidth = 2;
    for (const finding of [...data.findings].reverse()) {
      const { at, earlier, severity } = finding;
      pen.strokeStyle = pen.fillStyle = colour(severity);
      for (const cited of [at, earlier]) if (cited) this.outline(pen, this.find(cited.call));
      if (at && earlier) this.drawArrow(pen, this.find(earlier.call), this.find(at.call), 17);
      for (const { index } of this.marksAmong(repeatsOf(finding), start, end, 2))
        this.outline(pen, index);
    }
  }

  /**
   * The marks in sight whose calls are in a series, at least some pixels apart.
   * @param {Float64Array} series @param {number} start @param {number} end @param {number} pixels
   */
  *marksAmong(series, start, end, pixels) {
    for (let index = start; index < end; ) {
      const position = countBefore(series, this.marks.calls[index]);
      if (position === series.length) return;
      index = this.find(series[position]);
      if (index >= end || this.marks.calls[index] !== series[position]) continue;
      yield { index, position };
      index += Math.ceil(pixels / this.scale);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} start @param {number} end */
  drawFrames(pen, start, end) {
    pen.fillStyle = colour("quiet");
    pen.textAlign = "right";
    for (const { index, position } of this.marksAmong(swaps, start, end, 80)) {
      const x = Math.round(this.left(index + 1)) - 1;
      pen.fillRect(x, OVERVIEW_HEIGHT, 1, this.tracks.length * TRACK_HEIGHT);
      pen.fillText(`frame ${position + 1}`, x - 4, OVERVIEW_HEIGHT + 7);
    }
    pen.textAlign = "center";
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} start @param {number} end */
  drawTracks(pen, start, end) {
    this.tracks.forEach((track, row) => {
      const middle = this.trackTop(row + 1) - 2 - BOX_HEIGHT / 2;
      pen.fillStyle = colour("quiet");
      pen.fillText(data.tracks[track], 14, middle);
      pen.fillStyle = colour("line");
      pen.fillRect(GUTTER, middle, this.width, 1);
    });
    if (end - start === this.marks.count) return;
    const share = this.width / this.marks.count;
    pen.fillRect(GUTTER, 4, this.width, 4);
    pen.fillStyle = colour("quiet");
    pen.fillRect(GUTTER + start * share, 4, Math.max(4, (end - start) * share), 4);
    for (const { at, severity } of data.findings) {
      pen.fillStyle = colour(severity);
      if (at) pen.fillRect(GUTTER + this.find(at.call) * share, 1, 2, 10);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} start @param {number} end */
  drawAxis(pen, start, end) {
    const bottom = this.trackTop(this.tracks.length);
    const chosen = this.find(this.chosen);
    const width = this.marks.calls[chosen] === this.chosen ? Math.max(this.scale, 2) : 2;
    pen.fillStyle = colour(width > DISTINCT ? "chosen" : "accent");
    if (this.chosen) pen.fillRect(this.left(chosen), OVERVIEW_HEIGHT, width, bottom + AXIS_HEIGHT);
    const step = Math.ceil(64 / this.scale);
    pen.fillStyle = colour("quiet");
    pen.textAlign = "center";
    for (let i = Math.ceil(start / step) * step; i < end; i += step) {
      const x = this.left(i + 0.5);
      if (x > GUTTER + 16 && x < GUTTER + this.width - 16)
        pen.fillText(String(this.marks.calls[i]), x, bottom + AXIS_HEIGHT / 2);
    }
  }

  /** @param {number} index @returns {[number, number, number, number]} */
  box(index) {
    const gap = Math.min(3, this.scale / 8);
    return [this.left(index) + gap, this.top(index), Math.max(1, this.scale - 2 * gap), BOX_HEIGHT];
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} start @param {number} end */
  drawBoxes(pen, start, end) {
    const colours = KINDS.map(colour);
    const ink = colour("text");
    for (let i = start; i < end; i++) {
      const [x, y, width, height] = this.box(i);
      const isLabelled = width > 40;
      pen.clearRect(x, y, width, height);
      pen.fillStyle = colours[this.marks.kinds[i]];
      pen.globalAlpha = isLabelled ? 0.25 : 1;
      pen.fillRect(x, y, width, height);
      pen.globalAlpha = 1;
      if (!isLabelled) continue;
      pen.fillRect(x, y, 3, height);
      let label = this.label(i)
        .replace(/^(clEnqueue|glX?|egl|cl)(?=[A-Z])/, "")
        .slice(0, 40);
      while (label.length > 2 && pen.measureText(label).width > width - 12)
        label = `${label.slice(0, -2)}\u2026`;
      pen.fillStyle = ink;
      pen.fillText(label, x + 1.5 + width / 2, y + height / 2 + 0.5);
    }
  }

  /**
   * Each column of pixels has a band for each kind of mark in it.
   * @param {CanvasRenderingContext2D} pen @param {number} start @param {number} end
   */
  drawDense(pen, start, end) {
    const { tracks, kinds } = this.marks;
    const { first, scale } = this;
    const width = Math.ceil(this.width) + DISTINCT;
    const present = new Uint8Array(data.tracks.length * width);
    for (let i = start; i < end; i++)
      present[tracks[i] * width + Math.max(0, Math.floor((i - first) * scale))] |= 1 << kinds[i];
    const colours = KINDS.map(colour);
    this.tracks.forEach((track, row) => {
      for (let x = 0; x < width; x++) {
        const bands = colours.filter((_, kind) => present[track * width + x] & (1 << kind));
        bands.forEach((band, i) => {
          const height = BOX_HEIGHT / bands.length;
          const y = this.trackTop(row + 1) - BOX_HEIGHT - 2 + i * height;
          pen.fillStyle = band;
          pen.fillRect(GUTTER + x, y, Math.ceil(scale), height);
        });
      }
    });
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} index */
  outline(pen, index) {
    pen.strokeRect(...this.box(index));
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} from @param {number} to @param {number} rise
   */
  drawArrow(pen, from, to, rise) {
    if (from >= to) return;
    const [x0, x1] = [this.left(from + 0.6), this.left(to + 0.4)];
    const side = this.top(from) > this.top(to) ? 1 : -1;
    const y0 = this.top(from) + (this.top(from) < this.top(to) ? BOX_HEIGHT : 0);
    const y1 = this.top(to) + (side > 0 ? BOX_HEIGHT : 0);
    const bend = y0 === y1 ? rise : Math.abs(y1 - y0) * 0.6;
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.bezierCurveTo(x0, y0 + (y0 < y1 ? bend : -bend), x1, y1 + side * bend, x1, y1 + side * 4);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.lineTo(x1 - 4, y1 + side * 6);
    pen.lineTo(x1 + 4, y1 + side * 6);
    pen.fill();
  }
}
