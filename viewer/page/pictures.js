/* exported makePlot, makePicture */

const SERIES = 4;

/**
 * The positions of the columns that are not padding.
 * @param {TypedData} typed
 */
function fieldsOf(typed) {
  return typed.columns.map((_, i) => i).filter((i) => typed.columns[i].name !== null);
}

/**
 * The least and greatest finite value.
 * @param {Shown} shown @param {number[]} fields
 */
function extremes(shown, fields) {
  let [low, high] = [Infinity, -Infinity];
  const { start, end } = knownRows(shown);
  for (const values of shown.runs.flatMap((run) => fields.map((field) => run[field]))) {
    for (let row = start; row < end; row++) {
      const value = Number(values[row]);
      if (value < low && value > -Infinity) low = value;
      if (value > high && value < Infinity) high = value;
    }
  }
  if (low === high && low) return [Math.min(2 * low, 0), Math.max(2 * low, 0)];
  return low < high ? [low, high] : [0, 1];
}

/** @param {number} value */
function brief(value) {
  const isPlain = Number.isInteger(value) && Math.abs(value) < 1e10;
  return String(isPlain ? value : Number(value.toPrecision(4)));
}

/** @param {string} text @param {boolean} checked @param {() => void} onChange */
function checkbox(text, checked, onChange) {
  const box = Object.assign(element("input", ""), {
    type: "checkbox",
    checked,
    onchange: onChange,
  });
  return { box, label: element("label", "", box, text) };
}

/**
 * A checkbox for each of the first fields.
 * @param {TypedData} typed @param {(column: Column) => boolean} isOn @param {() => void} onChange
 */
function fieldSwitches(typed, isOn, onChange) {
  const fields = fieldsOf(typed).slice(0, 3 * SERIES);
  const switches = fields.map((field) =>
    checkbox(String(typed.columns[field].name), isOn(typed.columns[field]), onChange)
  );
  return { fields, switches, chosen: () => fields.filter((_, i) => switches[i].box.checked) };
}

/**
 * Values against their index.
 * @param {Shown} shown @param {(row: number) => void} onPick
 */
function makePlot(shown, onPick) {
  const MARGIN = 10;
  const { typed, runs } = shown;
  const { start, end } = knownRows(shown);
  const canvas = element("canvas", "plot");
  const limit = typed.layout ? SERIES : 1;
  const { fields, switches, chosen } = fieldSwitches(typed, (c) => c.channel < limit, draw);
  switches.forEach(({ box }, i) => (box.style.accentColor = `var(--series-${i % SERIES})`));
  let left = 0;
  const step = () => (canvas.clientWidth - left - MARGIN) / Math.max(1, end - start - 1);

  /**
   * Each column of pixels gets the least and the greatest of its values.
   * @param {CanvasRenderingContext2D} pen @param {Values[0]} values
   * @param {(value: number) => number} y
   */
  function drawLine(pen, values, y) {
    const pitch = step();
    pen.beginPath();
    for (let row = start, group = Math.max(1, Math.floor(1 / pitch)); row < end;) {
      const x = left + (row - start) * pitch;
      let [least, most] = [Infinity, -Infinity];
      for (const stop = Math.min(end, row + group); row < stop; row++) {
        const value = Number(values[row]);
        if (value < least) least = value;
        if (value > most) most = value;
      }
      pen.lineTo(x, y(least));
      pen.lineTo(x, y(most));
    }
    pen.stroke();
  }

  function draw() {
    const pen = paint(canvas);
    const [right, bottom] = [canvas.clientWidth - MARGIN, canvas.clientHeight - 16];
    const ranges = chosen().map((field) => extremes(shown, [field]));
    left = Math.max(0, ...ranges.flat().map((tick) => pen.measureText(brief(tick)).width)) + MARGIN;
    pen.textAlign = "right";
    pen.lineJoin = "round";
    chosen().forEach((field, panel) => {
      const [low, high] = ranges[panel];
      const height = bottom / ranges.length;
      /** @param {number} value */
      const y = (value) =>
        panel * height + MARGIN + ((high - value) / (high - low)) * (height - 2 * MARGIN);
      for (const tick of [low, high]) {
        pen.fillStyle = colour("line");
        pen.fillRect(left, Math.round(y(tick)), right - left, 1);
        pen.fillStyle = colour("quiet");
        pen.fillText(brief(tick), left - 6, y(tick));
      }
      pen.strokeStyle = colour("signal");
      if (runs[1]) drawLine(pen, runs[1][field], y);
      pen.strokeStyle = colour(`series-${fields.indexOf(field) % SERIES}`);
      drawLine(pen, runs[0][field], y);
    });
    pen.fillText(rowName(typed, end - 1), right, bottom + 8);
    pen.textAlign = "left";
    pen.fillText(rowName(typed, start), left, bottom + 8);
    pen.fillStyle = colour("error");
    for (let row = start, next = 0, pitch = step(); runs[1] && row < end; row++) {
      const x = left + (row - start) * pitch;
      if (x < next || !rowDiffers(shown, row)) continue;
      pen.fillRect(x - 1, bottom - 6, 2, 4);
      next = x + 1;
    }
  }

  canvas.onclick = (event) =>
    onPick(clamp(start + Math.round((event.offsetX - left) / step()), start, end - 1));
  canvas.addEventListener("repaint", draw);
  new ResizeObserver(draw).observe(canvas);
  const other = runs[1] && element("span", "quiet", `grey: ${RUN_NAMES[1]}`);
  const controls = element("div", "controls", ...switches.map(({ label }) => label), other);
  return element("div", "figure", controls, canvas);
}

/**
 * The range of a normalised format; 0 to 1 if that holds everything.
 * @param {Shown} shown
 */
function usualRange(shown) {
  const { scale, type } = shown.typed.columns[0];
  if (scale) return [type.startsWith("snorm") ? -scale : 0, scale];
  const [low, high] = extremes(shown, fieldsOf(shown.typed));
  return low >= 0 && high <= 1 ? [0, 1] : [low, high];
}

/** @param {string} label @param {() => void} onChange */
function numberInput(label, onChange) {
  const input = element("input", "");
  input.setAttribute("aria-label", label);
  return Object.assign(input, { type: "number", step: "any", value: "0", oninput: onChange });
}

/**
 * Boxes that show their canvases at one zoom and one position, which the place remembers.
 * @param {Shown} shown @param {HTMLCanvasElement[]} canvases
 */
function makeZoomBoxes({ typed: { width, height }, place }, canvases) {
  const boxes = canvases.map((canvas) =>
    element("div", "zoom-box", element("div", "", canvas, element("i", "picked-pixel")))
  );
  const [first] = boxes;
  const label = element("span", "quiet zoom");
  const fitting = () => Math.min(first.offsetWidth / width, first.offsetHeight / height);
  const zoom = () => place.zoom || (fitting() < 1 ? fitting() : Math.floor(fitting()));

  function layOut() {
    if (!first.offsetHeight) return;
    label.textContent = `${Math.round(100 * zoom())}%`;
    for (const box of boxes) {
      box.style.setProperty("--pixel", `${zoom()}px`);
      box.scrollTo(place.scroll[0], place.scroll[1]);
    }
  }

  /** @param {number[]} pixel */
  function centre([x, y]) {
    const { clientWidth, clientHeight } = first;
    place.scroll = [(x + 0.5) * zoom() - clientWidth / 2, (y + 0.5) * zoom() - clientHeight / 2];
    layOut();
  }

  /** @param {number} factor 0 fits the image. @param {number[] | null} pixel To keep in sight. */
  function zoomBy(factor, pixel) {
    const middle = [
      (first.scrollLeft + Math.min(first.clientWidth, width * zoom()) / 2) / zoom(),
      (first.scrollTop + Math.min(first.clientHeight, height * zoom()) / 2) / zoom(),
    ];
    place.zoom = factor && clamp(2 ** Math.round(Math.log2(zoom() * factor)), 1 / 64, 256);
    centre(pixel || middle);
  }

  for (const box of boxes)
    box.onscroll = () => {
      place.scroll = [box.scrollLeft, box.scrollTop];
      for (const other of boxes) if (other !== box) other.scrollTo(box.scrollLeft, box.scrollTop);
    };
  new ResizeObserver(layOut).observe(first, { box: "border-box" });
  return { boxes, label, centre, zoomBy };
}

/**
 * One layer of an image for each run, and a map of where they differ.
 * @param {Shown} shown @param {(row: number) => void} onPick
 */
function makePicture(shown, onPick) {
  const { typed, runs } = shown;
  const { width, height, columns } = typed;
  const isGrey = fieldsOf(typed).length === 1;
  const { switches, chosen } = fieldSwitches(typed, (c) => isGrey || c.channel < 3, draw);
  const [low, high, layer] = ["Black", "White", "Layer"].map((name) => numberInput(name, draw));
  const flip = checkbox("Flip", !shown.contents.selector && !shown.contents.frame, draw);
  const layers = Math.ceil(typed.rows / (width * height));
  Object.assign(layer, { min: 0, max: layers - 1, step: 1 });
  layer.valueAsNumber = Math.floor((typed.firstRow + heldPick()) / (width * height));
  const titles = runs[1] ? [...runTitles(), "difference"] : [""];
  const canvases = titles.map(() => Object.assign(element("canvas", ""), { width, height }));
  const readout = element("div", "readout quiet", "Point at a pixel to read it, or click it.");
  const { boxes, label: zoomLabel, centre, zoomBy } = makeZoomBoxes(shown, canvases);

  /** The picked row, or the nearest that the page holds. */
  function heldPick() {
    return clamp(pickedRow(shown), 0, typed.shownRows - 1);
  }

  /** Where the picked pixel is drawn; null unless it is in this layer. */
  function pickedPixel() {
    const at = shown.place.picked - Math.floor(layer.valueAsNumber || 0) * width * height;
    const y = Math.floor(at / width);
    return y >= 0 && y < height ? [at % width, flip.box.checked ? height - 1 - y : y] : null;
  }

  function markPick() {
    const pixel = pickedPixel();
    pictures.classList.toggle("has-pick", pixel !== null);
    (pixel || []).forEach((at, i) => pictures.style.setProperty(`--${"xy"[i]}`, String(at)));
  }

  /** @param {number} x @param {number} y */
  const rowAt = (x, y) =>
    (Math.floor(layer.valueAsNumber || 0) * height + (flip.box.checked ? height - 1 - y : y)) *
      width +
    x -
    typed.firstRow;

  function draw() {
    const fields = chosen();
    const [black, span] = [low.valueAsNumber, high.valueAsNumber - low.valueAsNumber];
    // A channel with fewer bits than the first has the same range all the same.
    const gains = columns.map(({ scale }) => (scale ? columns[0].scale / scale : 1));
    canvases.forEach((canvas, which) => {
      const image = new ImageData(width, height);
      const run = runs[which] || runs[0];
      for (let y = 0; y < height; y++) {
        const start = rowAt(0, y);
        for (let x = Math.max(0, -start); x < width && start + x < typed.shownRows; x++) {
          const at = 4 * (y * width + x);
          const row = start + x;
          image.data[at + 3] = 255;
          for (const field of fields) {
            const shade = (255 * (Number(run[field][row]) * gains[field] - black)) / span;
            if (which === 2 || fields.length === 1)
              image.data.fill(which === 2 ? shade / 4 : shade, at, at + 3);
            else if (columns[field].channel < 3) image.data[at + columns[field].channel] = shade;
          }
          if (which === 2 && fields.some((field) => cellDiffers(shown, row, field)))
            image.data.set([255, 64, 64], at);
        }
      }
      /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")).putImageData(image, 0, 0);
    });
    markPick();
  }

  /** @param {number[]} range */
  function setRange(range) {
    [low.value, high.value] = range.map(brief);
    draw();
  }

  /** @param {MouseEvent} event */
  function pixelAt({ target, clientX, clientY }) {
    const drawn = /** @type {HTMLElement} */ (target).getBoundingClientRect();
    const x = Math.floor(((clientX - drawn.x) / drawn.width) * width);
    const y = Math.floor(((clientY - drawn.y) / drawn.height) * height);
    const row = rowAt(clamp(x, 0, width - 1), clamp(y, 0, height - 1));
    return clamp(row, 0, typed.shownRows - 1);
  }

  for (const canvas of canvases) {
    canvas.onclick = (event) => onPick(pixelAt(event));
    canvas.onmousemove = (event) => {
      const row = pixelAt(event);
      const values = runs.map((run) => fieldsOf(typed).map((i) => cellText(shown, run, row, i)));
      const text = values.map((run) => run.join(", ")).join("  |  ");
      readout.textContent = `${rowName(typed, row)}  ${text}`;
    };
  }
  const figures = boxes.map((box, i) => {
    const caption = titles[i] && element("figcaption", "quiet", titles[i]);
    return element("figure", "", box, caption);
  });
  const pictures = element("div", "pictures", ...figures);
  setRange(usualRange(shown));
  /** @param {string} text @param {number} factor @param {string} classes */
  const zoomButton = (text, factor, classes) =>
    button(text, () => zoomBy(factor, pickedPixel()), classes);
  const controls = element(
    "div",
    "controls",
    element(
      "span",
      "",
      zoomButton("\u2212", 0.5, "shrink"),
      zoomButton("+", 2, "enlarge"),
      zoomButton("Fit", 0, ""),
      zoomLabel
    ),
    ...switches.map(({ label }) => label),
    element(
      "span",
      "",
      low,
      "to",
      high,
      button("Range", () => setRange(extremes(shown, chosen())))
    ),
    flip.label,
    layers > 1 && element("label", "", "Layer", layer)
  );
  const figure = element("div", "figure of-pictures", controls, pictures, readout);
  for (const [name, value] of Object.entries({ width, height, count: canvases.length }))
    figure.style.setProperty(`--image-${name}`, String(value));
  figure.addEventListener("pick", () => {
    const before = layer.valueAsNumber;
    layer.valueAsNumber = Math.floor(shown.place.picked / (width * height));
    if (layer.valueAsNumber !== before) draw();
    markPick();
    if (!figure.querySelector("canvas:hover")) centre(pickedPixel() || [0, 0]);
  });
  return figure;
}
