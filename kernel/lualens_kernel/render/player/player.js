// The trace player. `key` is a class of the element that holds the storyboard. All words are data.
function (key, trace) {
  const frames = trace.frames.map(([sentence, kinds, toggled, source, first, last, next, printed, gap]) =>
    ({ sentence, kinds, toggled, source, first, last, next, printed, gap }));
  const { words } = trace, LINE_HEIGHT = 17, MOST_LINES = 16, PACE = 1200;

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
    const sourcePane = add(texts, "div"), outputPane = add(texts, "div");
    const sourceName = add(sourcePane, "small"), source = add(sourcePane, "div", "source");
    const longest = Math.max(...trace.listings.map(listing => listing[1].length));
    source.style.height = (Math.min(longest, MOST_LINES) + 1) * LINE_HEIGHT + "px";
    add(outputPane, "small", "", words.output);
    const output = add(outputPane, "div", "output");
    if (!frames.some(frame => frame.printed)) outputPane.remove();
    const [width, height] = trace.size, picture = add(panes, "div", "picture");
    picture.innerHTML = "<svg role='img'></svg>";
    const svg = picture.firstChild;
    svg.ariaLabel = words.picture;
    svg.setAttribute("viewBox", [0, 0, width, height].join(" "));
    svg.style.cssText = "width:" + width + "px;min-width:" + width * 0.7 + "px";
    add(root, "small", "", words.help);

    let at = 0, listed, timer;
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
    function showSource(frame) {
      const number = Math.max(frame.source, 0), [caption, lines] = trace.listings[number];
      if (listed !== number) {
        listed = number;
        sourceName.textContent = caption;
        source.replaceChildren();
        for (const [line, text] of lines) add(source, "div", "", text).dataset.line = line;
      }
      for (const row of source.children) {
        const line = +row.dataset.line;
        row.classList.toggle("ran", frame.first <= line && line <= frame.last);
        row.classList.toggle("next", line === frame.next && line !== frame.first);
      }
      const top = source.querySelector(".ran")?.offsetTop;
      if (top < source.scrollTop || top > source.scrollTop + source.clientHeight - LINE_HEIGHT) {
        source.scrollTop = top - source.clientHeight / 2;
      }
    }
    function show(place) {
      at = place;
      const frame = frames[at], past = frames.slice(0, at + 1), showing = [];
      for (const { toggled } of past) for (const shape of toggled) showing[shape] = !showing[shape];
      svg.innerHTML = trace.shapes.filter((_, shape) => showing[shape]).join("");
      slider.value = at + 1;
      count.textContent = words.count.replace("{step}", at + 1);
      say(says, frame);
      showSource(frame);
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
    new ResizeObserver(matchTheme).observe(root);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", matchSoon);
    matchTheme();
    show(0);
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
