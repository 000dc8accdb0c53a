// Draws a scene on a canvas. A scene is in units of its own, and has:
//   width, height   its extent
//   gutter, header  the pixels to the left of it and above it
//   rows            {y0, y1, label, detail, bytes}, where `bytes` is the range of an offset axis
//   marks           {x0, x1, y0, y1, style, label, detail, describe()}. One that is `inHeader` has
//                   its y in pixels, and one without a y is as high as the plot.
//   alarms          marks that cover the others, whose labels keep out of one that has a label
//   links           {style, points: [[x, y]...], hasHead, hasDots, nudge}
//   tickLabel       a function of a column and the pixels that each has, if columns have names
/* global abbreviate, formatBytes */
/* exported Painter, STYLES, AXIS_PIXELS */

// Colours are named as in page.css.
const STYLES = {
  plain: { fill: "plain-soft", stroke: "plain" },
  value: { fill: "blue-soft", stroke: "blue" },
  solid: { fill: "blue-strong", stroke: "blue" },
  flight: { fill: "violet" },
  window: { fill: "violet-soft", stroke: "violet" },
  held: { hatch: "violet-hatch", stroke: "violet", text: "violet", labelBelow: true },
  shade: { fill: "violet-wash" },
  wait: { fill: "amber-soft", stroke: "amber" },
  gap: { hatch: "plain-soft", stroke: "plain", dashed: true },
  good: { fill: "green-soft", stroke: "green" },
  allowed: { fill: "green-wash" },
  open: { fill: "card", stroke: "green", dashed: true },
  effect: { stroke: "green", lineAlpha: 0.35 },
  arrow: { stroke: "ink" },
  meeting: { stroke: "ink" },
  bad: { fill: "red-soft", stroke: "red" },
  suspect: { stroke: "red", lineWidth: 2 },
  wrong: { fill: "red", text: "card" },
  clash: { fill: "red", text: "card", ringed: true },
  match: { stroke: "amber", lineWidth: 2.5, ringed: true },
};
const AXIS_PIXELS = 24;
const FONT_PIXELS = 12;
const ROW_LABEL_PIXELS = 15;
const TEXT_GAP = 4;
// How much of a text lies to the left of its x.
const ALIGNMENTS = { left: 0, center: 0.5, right: 1 };

function isSameBox(a, b) {
  return a.x === b.x && a.y === b.y && a.width === b.width && a.height === b.height;
}

class Painter {
  // The size is in CSS pixels.
  constructor(canvas, width, height) {
    const ratio = window.devicePixelRatio;
    canvas.width = width * ratio;
    canvas.height = height * ratio;
    this.context = canvas.getContext("2d");
    this.context.scale(ratio, ratio);
    this.context.textBaseline = "middle";
    this.css = getComputedStyle(document.documentElement);
    this.colours = new Map();
    this.context.font = `${FONT_PIXELS}px ${this.colour("mono")}`;
    this.characterWidth = this.context.measureText("m").width;
    this.taken = [];  // The boxes that later text keeps out of.
  }

  colour(name) {
    if (!this.colours.has(name)) this.colours.set(name, this.css.getPropertyValue(`--${name}`));
    return this.colours.get(name);
  }

  hatch(name) {
    const key = `hatch of ${name}`;
    if (!this.colours.has(key)) {
      const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 });
      const pen = Object.assign(tile.getContext("2d"), { strokeStyle: this.colour(name) });
      pen.lineWidth = 1.5;
      pen.stroke(new Path2D("M-1 9L9 -1M-1 1L1 -1M7 9L9 7"));
      this.colours.set(key, this.context.createPattern(tile, "repeat"));
    }
    return this.colours.get(key);
  }

  // How wide a text at that point can be before it meets something that is taken.
  roomAt(x, y, leftShare) {
    let room = Infinity;
    for (const box of this.taken) {
      if (y + FONT_PIXELS / 2 <= box.y || y - FONT_PIXELS / 2 >= box.y + box.height) continue;
      const [toLeft, toRight] = [x - box.x - box.width - TEXT_GAP, box.x - x - TEXT_GAP];
      if (toLeft <= 0 && toRight <= 0) return 0;
      room = Math.min(room, toLeft > 0 ? toLeft / leftShare : toRight / (1 - leftShare));
    }
    return room;
  }

  // It gives way to earlier text: it is abbreviated, or left out.
  text(text, x, y, most, colour, align = "left") {
    if (!text) return;
    const room = Math.min(most, this.roomAt(x, y, ALIGNMENTS[align]));
    const fits = Math.floor(room / this.characterWidth);
    if (fits < Math.min(text.length, 6)) return;
    const shown = abbreviate(text, fits);
    Object.assign(this.context, { fillStyle: this.colour(colour), textAlign: align });
    this.context.fillText(shown, x, y, room);
    const width = Math.min(this.context.measureText(shown).width, room);
    this.taken.push({ x: x - ALIGNMENTS[align] * width, y: y - FONT_PIXELS / 2, width, height: FONT_PIXELS });
  }

  box({ x, y, width, height }, style) {
    const { context } = this;
    const isTiny = width < 4 || height < 4;
    if (isTiny || style.fill || style.hatch) {
      context.fillStyle = isTiny ? this.colour(style.stroke || style.fill)
        : style.fill ? this.colour(style.fill) : this.hatch(style.hatch);
      context.globalAlpha = isTiny && style.fill && style.stroke ? 0.6 : 1;  // Shows their density.
      context.fillRect(x, y, width, height);
      context.globalAlpha = 1;
    }
    if (style.stroke && !isTiny) {
      context.strokeStyle = this.colour(style.stroke);
      context.lineWidth = style.lineWidth || 1;
      if (style.dashed) context.setLineDash([4, 3]);
      context.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
      if (style.dashed) context.setLineDash([]);
    }
  }

  // So that what matters can be found however small it is.
  ring({ x, y, width, height }, style) {
    if (!style.ringed || (width >= 24 && height >= 12)) return;
    const { context } = this;
    Object.assign(context, { strokeStyle: this.colour(style.stroke || style.fill), lineWidth: 2 });
    context.beginPath();
    context.arc(x + width / 2, y + height / 2, 12, 0, 2 * Math.PI);
    context.stroke();
  }

  label([{ x, y, width, height }, mark]) {
    if (!mark.label || height < 13 || width < 14) return;
    const style = STYLES[mark.style];
    const lines = mark.detail && height >= 32 ? [mark.label, mark.detail] : [mark.label];
    const middle = Math.min(height / 2, 7 * lines.length + 8);
    const first = (style.labelBelow ? y + height - middle : y + middle) - 7 * (lines.length - 1);
    lines.forEach((line, i) => {
      this.text(line, x + 5, first + 14 * i + 1, width - 8, style.text || (i ? "faint" : "ink"));
    });
  }

  link(points, { style, hasHead, hasDots }) {
    const { context } = this;
    const colour = this.colour(STYLES[style].stroke || STYLES[style].fill);
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 1.25 });
    context.beginPath();
    for (const [x, y] of points) context.lineTo(x, y);
    context.globalAlpha = STYLES[style].lineAlpha || 1;
    context.stroke();
    context.globalAlpha = 1;
    context.beginPath();
    for (const [x, y] of hasDots ? points : []) {
      context.moveTo(x, y);
      context.arc(x, y, 3.5, 0, 2 * Math.PI);
    }
    if (hasHead) {
      const [[fromX, fromY], [x, y]] = points;
      const angle = Math.atan2(y - fromY, x - fromX);
      context.moveTo(x, y);
      for (const turn of [-0.4, 0.4]) {
        context.lineTo(x - 8 * Math.cos(angle + turn), y - 8 * Math.sin(angle + turn));
      }
    }
    context.fill();
  }

  clipped({ x, y, width, height }, draw) {
    this.context.save();
    this.context.clip(new Path2D(`M${x} ${y}h${width}v${height}h${-width}z`));
    draw();
    this.context.restore();
  }

  rule(x, y, width, height) {
    this.context.fillStyle = this.colour("line");
    this.context.fillRect(Math.round(x), Math.round(y), width, height);
  }

  rows(scene, frame) {
    const { body } = frame;
    let free = -Infinity;
    for (const row of scene.rows) {
      const top = Math.max(frame.y(row.y0), body.y);
      const height = Math.min(frame.y(row.y1), body.y + body.height) - top;
      if (height <= 0 || top < free || top + ROW_LABEL_PIXELS > body.y + body.height) continue;
      free = top + ROW_LABEL_PIXELS;
      this.rule(0, top, body.x + body.width, 1);
      if (row.bytes && height > 38) this.offsets(row.bytes, frame);
      const room = body.x - 8;
      const y = top + Math.max(Math.min(height / 2, row.detail ? 14 : 22), 8);
      this.text(row.label, 0, y, room, row.isNotable ? "red" : "ink");
      if (height > 38) this.text(row.detail, 0, y + ROW_LABEL_PIXELS, room, "faint");
    }
  }

  offsets({ y0, y1, size }, frame) {
    const pixels = (frame.y(y1) - frame.y(y0)) / size;
    const stride = Math.max(2 ** Math.ceil(Math.log2(48 / pixels)), 1);
    const first = Math.max(Math.ceil((frame.body.y - frame.y(y0)) / pixels / stride), 0) * stride;
    for (let offset = first; offset < size; offset += stride) {
      const y = frame.y(y0) + offset * pixels;
      if (y > Math.min(frame.body.y + frame.body.height, frame.y(y1)) - 12) break;
      this.rule(frame.body.x - 6, y, 6, 1);
      const name = stride * 100 < offset ? String(offset) : formatBytes(offset);
      this.text(name, frame.body.x - 9, y + 7, 80, "faint", "right");
    }
  }

  ticks(scene, frame) {
    const { body, view } = frame;
    const pixels = body.width / (view.x1 - view.x0);
    const decade = 10 ** Math.floor(Math.log10(56 / pixels));
    const stride = Math.max([1, 2, 5, 10].find((n) => n * decade * pixels >= 56) * decade, 1);
    const y = body.y + body.height;
    for (let column = Math.ceil((view.x0 - 0.5) / stride) * stride; column + 0.5 < view.x1; column += stride) {
      const x = frame.x(column + 0.5);
      this.rule(x, y, 1, 5);
      const room = Math.min(stride * pixels - 4, 2 * (body.x + body.width + 6 - x));
      this.text(scene.tickLabel(column, pixels), x, y + 15, room, "faint", "center");
    }
  }

  marks(marks, frame, styleOf) {
    const shown = [];
    let previous = {};
    for (const mark of marks) {
      const box = frame.boxOf(mark);
      if (!box) continue;
      // Far out, thousands fall on the same pixels.
      if (mark.style === previous.style && isSameBox(box, previous.box)) continue;
      previous = { style: mark.style, box };
      this.box(box, styleOf(mark));
      shown.push([box, mark]);
    }
    for (const [box, mark] of shown) this.ring(box, styleOf(mark));
    return shown;
  }

  // The topmost mark has the first claim to its place, but a name goes before the remark below it.
  labels(shown) {
    const isBelow = ([, { style }]) => Boolean(STYLES[style].labelBelow);
    for (const placed of shown.reverse().sort((a, b) => isBelow(a) - isBelow(b))) this.label(placed);
  }

  links(scene, frame) {
    const { view, body } = frame;
    const visible = scene.links.filter(({ points }) =>
      points[0][0] <= view.x1 && points[points.length - 1][0] >= view.x0);
    // They would only blacken the picture.
    if (visible.length > body.width) return;
    for (const link of visible) {
      this.link(link.points.map(([x, y]) => [frame.x(x) + (link.nudge || 0), frame.y(y)]), link);
    }
  }

  // Bars along two edges, as of a window that scrolls, if there is more than is shown.
  thumbs({ width, height }, { body, view }) {
    const along = (from, to, whole, pixels) => {
      const length = Math.max((to - from) / whole * pixels, 12);
      return to - from < 0.999 * whole && [from / (whole - to + from) * (pixels - length), length];
    };
    const across = along(view.x0, view.x1, width, body.width);
    const down = along(view.y0, view.y1, height, body.height);
    this.context.fillStyle = this.colour("plain");
    if (across) this.context.fillRect(body.x + across[0], body.y + body.height, across[1], 4);
    if (down) this.context.fillRect(body.x + body.width + 2, body.y + down[0], 4, down[1]);
  }

  scene(scene, frame, matches) {
    const { body } = frame;
    this.clipped({ ...body, x: 0, width: body.x + body.width }, () => this.rows(scene, frame));
    this.rule(0, body.y + body.height, body.x + body.width, 1);
    if (scene.tickLabel) this.ticks(scene, frame);
    this.text(scene.columnName, 0, body.y + body.height + 15, body.x - 24, "faint");
    const [marks, alarms] = [scene.marks, scene.alarms].map((layer) =>
      this.marks(layer, frame, ({ style }) => STYLES[style]));
    this.labels(alarms);
    for (const [box, { label }] of alarms) {
      if (label) this.taken.push(box);
    }
    this.labels(marks);
    this.clipped(body, () => this.links(scene, frame));
    this.marks(matches, frame, () => STYLES.match);
    this.thumbs(scene, frame);
  }
}
