// The trace player. `key` is a class of the element that holds the storyboard. All words are data.
function (key, trace) {
  const frames = trace.frames.map(
    ([sentence, kinds, toggled, source, first, last, next, printed, gap, code, ran, runs, focus]) =>
      ({ sentence, kinds, toggled, source, first, last, next, printed, gap, code, ran, runs, focus }));
  const { words } = trace, LINE_HEIGHT = 17, PACE = 1200;
  // In pixels: what a notebook's own bars take of the window, the texts' share, and a scroll bar.
  const BARS = 145, TEXTS_BESIDE = 310, TEXTS_ABOVE = 108, SCROLL_BAR = 16;
  // A picture shrinks to READABLE to be seen whole, and to SMALL so that its focus always fits,
  // and for one step to SMALLEST. The rest is scrolled.
  const READABLE = 0.8, SMALL = 0.7, SMALLEST = 0.55;

  function add(parent, tag, className, text) {
    const element = parent.appendChild(document.createElement(tag));
    if (className) element.className = className;
    if (text) element.textContent = text;
    return element;
  }

  function say(element, frame) {
    element.replaceChildren();
    if (frame.gap) add(element, "i", "", "⋯ " + frame.gap);
    frame.sentence.forEach((piece, index) => add(element, index % 2 ? "code" : "span", "", piece));
  }

  // Scroll no further than it takes to see this box, or else its top left.
  function reveal(pane, [left, top, right, bottom]) {
    pane.scrollLeft = Math.min(left, Math.max(pane.scrollLeft, right - pane.clientWidth));
    pane.scrollTop = Math.min(top, Math.max(pane.scrollTop, bottom - pane.clientHeight));
  }

  const lineCount = listings => Math.max(0, ...listings.map(([, lines]) => Math.min(lines.length + 3, 40)));

  // Returns what shows one of the listings, with the lines that have run and the next.
  function listingPane(parent, listings, className) {
    const pane = add(parent, "div", className), name = add(pane, "small"), rows = add(pane, "div", "source");
    pane.style.setProperty("--lines", lineCount(listings));
    let listed;
    return (number, first, last, next) => {
      if (number >= 0 ? listed !== number : listed === undefined) {
        const [caption, lines] = listings[listed = Math.max(number, 0)];
        name.textContent = caption;
        rows.replaceChildren();
        for (const [line, text] of lines) add(rows, "div", "", text).dataset.line = line;
      }
      for (const row of rows.children) {
        const line = +row.dataset.line;
        row.classList.toggle("ran", first <= line && line <= last);
        row.classList.toggle("next", line === next && line !== first);
      }
      const row = rows.querySelector(".ran") || rows.querySelector(".next");
      if (!row) return;
      const top = row.offsetTop, bottom = top + row.offsetHeight;
      reveal(rows, [0, top - LINE_HEIGHT, 0, bottom + 2 * LINE_HEIGHT]);
      reveal(rows, [0, top, 0, bottom]);
    };
  }

  function build(host) {
    const board = host.firstElementChild;
    add(host, "style", "", trace.style.replaceAll("&", ".lualens-player"));
    const root = host.insertBefore(add(host, "div", "lualens-player"), board);
    root.tabIndex = 0;
    root.setAttribute("role", "group");
    root.ariaLabel = words.title;
    board.hidden = true;

    const bar = add(root, "div", "bar");
    function button(text, title, action, className) {
      const element = add(bar, "button", className, text);
      element.title = element.ariaLabel = title;
      element.onclick = action;
      return element;
    }
    const back = button("◀", words.back, () => go(at - 1));
    const forward = button("▶", words.forward, () => go(at + 1));
    const play = button(words.play, words.playHint, toggle, "play");
    const slider = add(bar, "input");
    Object.assign(slider, { type: "range", min: 1, max: frames.length, ariaLabel: words.slider });
    slider.oninput = () => go(slider.value - 1);
    const count = add(bar, "span", "count");
    const earlier = button("«", words.earlier, () => go(event(-1)));
    const menu = add(bar, "select");
    menu.ariaLabel = words.menu;
    menu.add(new Option(words.anyEvent, ""));
    for (const [kind, name] of Object.entries(trace.jumps)) menu.add(new Option(name, kind));
    menu.onchange = () => show(at);
    const later = button("»", words.later, () => go(event(1)));
    button(words.board, words.boardHint, () => { board.hidden = !board.hidden; });

    // The longest sentence lies unseen under the present one, so that the box keeps its height.
    const box = add(root, "div", "box"), says = add(box, "div", "says");
    const length = frame => frame.sentence.join("  ").length + (frame.gap ? frame.gap.length + 100 : 0);
    say(add(box, "div", "ghost"), frames.reduce((a, b) => length(b) > length(a) ? b : a));
    says.ariaLive = "polite";
    const panes = add(root, "div", "panes"), texts = add(panes, "div", "texts");
    const showSource = listingPane(texts, trace.listings, "lua");
    const showCode = trace.codes.length && listingPane(texts, trace.codes, "bytecode");
    const outputPane = add(texts, "div", "printed");
    add(outputPane, "small", "", words.output);
    const output = add(outputPane, "div", "output");
    if (!frames.some(frame => frame.printed)) outputPane.remove();
    const [width, height] = trace.size, picture = add(panes, "div", "picture");
    picture.innerHTML = "<svg role='img'></svg>";
    const svg = picture.firstChild;
    svg.ariaLabel = words.picture;
    svg.setAttribute("viewBox", [0, 0, width, height].join(" "));
    add(root, "small", "", words.help);

    let at = 0, timer, scale, room;
    const fits = ([left, top, right, bottom], [wide, high]) => Math.min(1, wide / (right - left), high / (bottom - top));
    // The player is never taller than the window. The texts go beside the picture, unless it is clearly larger under them.
    function fit() {
      const wide = panes.clientWidth, whole = [0, 0, width, height];
      if (!wide) return;
      const tallest = Math.min(Math.max(innerHeight - BARS, 430), 900);
      const high = Math.max(tallest - (root.offsetHeight - panes.offsetHeight), 260);
      const beside = [wide - TEXTS_BESIDE, high], below = [wide, high - TEXTS_ABOVE];
      const across = ([size]) => Math.min(READABLE, (size - SCROLL_BAR) / width);
      const best = space => Math.max(fits(whole, space), across(space));
      const isBeside = best(beside) >= 0.92 * best(below);
      const space = isBeside ? beside : below;
      room = space.map(size => size - SCROLL_BAR);
      const needed = Math.min(across(space), ...frames.map(frame => fits(frame.focus[1] || [0, 0, 1, 1], room)));
      scale = Math.max(fits(whole, space), needed, SMALL);
      const isWhole = scale <= fits(whole, space), spare = isWhole ? 0 : SCROLL_BAR;
      const size = [width, height].map((one, axis) => Math.min(Math.ceil(one * scale) + spare, space[axis]));
      if (isWhole) room = size;
      const lines = [lineCount(trace.listings), lineCount(trace.codes), 5 * outputPane.isConnected];
      const written = LINE_HEIGHT * (isBeside ? lines[0] + lines[1] + lines[2] : Math.max(...lines));
      panes.className = isBeside ? "panes beside" : "panes";
      panes.style.height = Math.min(high, isBeside ? Math.max(size[1], written) : size[1] + written) + "px";
      Object.assign(picture.style, { width: size[0] + "px", height: size[1] + "px", overflow: isWhole ? "hidden" : "auto" });
      show(at);
    }
    function showPicture({ focus }) {
      if (!room) return;
      const zooms = focus.slice(0, 2).map(box => fits(box, room)).filter(one => one >= SMALLEST);
      const zoom = Math.min(scale, ...zooms);
      svg.style.width = width * zoom + "px";
      for (const box of [...focus].reverse()) reveal(picture, box.map(one => one * zoom));
    }
    function event(direction) {
      const wanted = kind => menu.value ? kind === menu.value : kind in trace.jumps;
      for (let place = at + direction; frames[place]; place += direction) {
        if (frames[place].kinds.some(wanted)) return place;
      }
    }
    function pause() {
      timer = clearInterval(timer);
      play.textContent = words.play;
    }
    function go(place) {
      pause();
      if (frames[place]) show(place);
    }
    function toggle() {
      if (timer) return pause();
      show(frames[at + 1] ? at + 1 : 0);
      play.textContent = words.pause;
      timer = setInterval(() => frames[at + 1] && root.isConnected ? show(at + 1) : pause(), PACE);
    }
    function show(place) {
      at = place;
      const frame = frames[at], past = frames.slice(0, at + 1), showing = [];
      for (const { toggled } of past) for (const shape of toggled) showing[shape] = !showing[shape];
      svg.innerHTML = trace.shapes.filter((_, shape) => showing[shape]).join("");
      slider.value = at + 1;
      count.textContent = words.count.replace("{step}", at + 1);
      say(says, frame);
      showSource(frame.source, frame.first, frame.last, frame.next);
      if (showCode) showCode(frame.code, frame.ran, frame.ran, frame.runs);
      showPicture(frame);
      output.textContent = past.map(one => one.printed).join("");
      output.scrollTop = output.scrollHeight;
      back.ariaDisabled = at === 0;
      forward.ariaDisabled = !frames[at + 1];
      earlier.ariaDisabled = event(-1) === undefined;
      later.ariaDisabled = event(1) === undefined;
    }

    const actions = {
      ArrowLeft: back.onclick, ArrowRight: forward.onclick, p: earlier.onclick, n: later.onclick,
      Home: () => go(0), End: () => go(frames.length - 1), " ": toggle,
    };
    // In a notebook, plain keys cut, delete and convert the cell. Chords and Esc are left to it.
    function onKey(press) {
      const isChord = press.ctrlKey || press.metaKey || press.altKey || (press.shiftKey && press.key === "Enter");
      if (isChord || press.key === "Escape" || !host.contains(press.target)) return;
      press.stopPropagation();
      if (!actions[press.key] || !root.contains(press.target)) return;
      press.preventDefault();
      actions[press.key]();
    }
    // Only the window hears a key before a notebook that captures it on its way down.
    host.addEventListener("focusin", () => addEventListener("keydown", onKey, true));
    host.addEventListener("focusout", () => removeEventListener("keydown", onKey, true));
    svg.onmouseover = ({ target }) => {
      const ids = text => text.textContent.match(/#\d+/g) || [];
      const [id] = target.tagName === "text" ? ids(target) : [];
      for (const text of svg.querySelectorAll("text")) text.classList.toggle("same", ids(text).includes(id));
    };
    // Light text around the player means a dark page, whoever's theme it is.
    function matchTheme() {
      root.classList.toggle("dark", getComputedStyle(host).color.match(/[\d.]+/g)?.[1] > 140);
    }
    const matchSoon = () => [0, 500].forEach(delay => setTimeout(matchTheme, delay));
    new MutationObserver(matchSoon).observe(document.body, { attributes: true });
    new ResizeObserver(() => requestAnimationFrame(() => [matchTheme(), fit()])).observe(bar);
    addEventListener("resize", fit);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", matchSoon);
    matchTheme();
    show(0);
    fit();
  }

  function start(host) {
    if (!host.querySelector(".lualens-player")) build(host);
  }
  // The script may run before its output is in the document, or away from it.
  const own = document.currentScript?.closest("." + key);
  if (own) return start(own);
  const waiting = () => [...document.getElementsByClassName(key)].filter(
    host => host.querySelector("script") && !host.querySelector(".lualens-player"));
  const observer = new MutationObserver(look);
  function look() {
    const found = waiting();
    if (found.length) observer.disconnect();
    found.forEach(start);
  }
  observer.observe(document.documentElement, { childList: true, subtree: true });
  look();
}
