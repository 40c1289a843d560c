// Runs when the pointer first enters a still picture, and puts the SVG itself in place of its image.
// It listens to no key and no wheel: those are the notebook's. `labels` are the buttons' words.
(host, labels) => {
  host.onpointerenter = null;
  const image = host.querySelector("img"), root = host.attachShadow({ mode: "open" });
  const source = image ? new TextDecoder().decode(
    Uint8Array.from(atob(image.src.split(",")[1]), letter => letter.charCodeAt())) : host.innerHTML;
  root.innerHTML = `<style>
    nav{position:absolute;top:4px;right:4px;opacity:0}
    :host(:hover) nav,nav:focus-within{opacity:1}
    button{width:26px;margin-left:2px}
    div{overflow:auto hidden}
    svg{display:block;height:auto;border-radius:4px}
    .dim{opacity:.35}
    .lit path{stroke-width:2.4}
  </style><nav></nav><div>` + source + "</div>";
  const [, bar, frame] = root.children, svg = frame.firstElementChild;
  const cards = [...svg.querySelectorAll(".node")], arrows = [...svg.querySelectorAll(".edge")];
  const fitted = "width:" + svg.getAttribute("width") + "px;max-width:100%;min-width:" + (image?.style.minWidth || 0);
  svg.style = fitted;
  svg.role = "img";
  svg.ariaLabel = image?.alt;

  // An arrow's id is source/row/target/row, and an object's card is "o" and its id.
  const isLevel = (box, y) => y > box.top - 3 && box.bottom + 3 > y;
  const mentions = texts => texts.flatMap(text => text.textContent.match(/#\d+/g) || []).map(id => "o" + id.slice(1));
  const textsOf = card => [...card.querySelectorAll("text")];
  function light(card, y) {
    const ends = arrow => arrow.id.split("/");
    const touchesRow = arrow => [0, 2].some(end => {
      const path = arrow.querySelector("path");
      const point = path.getPointAtLength(end && path.getTotalLength()).matrixTransform(path.getScreenCTM());
      return ends(arrow)[end] == card.id && ends(arrow)[end + 1] && 9 * path.getScreenCTM().d > Math.abs(point.y - y);
    });
    let lit = [], keys = [];
    if (card) {
      const touching = arrows.filter(arrow => [0, 2].some(end => ends(arrow)[end] == card.id));
      lit = touching.filter(touchesRow);
      keys = mentions(textsOf(card).filter(text => isLevel(text.getBoundingClientRect(), y))).filter(key => key != card.id);
      if (!lit.length && !keys.length) {
        lit = touching;
        keys = [...mentions(textsOf(card)), ...cards.filter(one => mentions(textsOf(one)).includes(card.id)).map(one => one.id)];
      }
      keys.push(card.id, ...lit.flatMap(ends));
    }
    for (const one of [...cards, ...arrows]) {
      one.classList.toggle("lit", lit.includes(one));
      one.classList.toggle("dim", !!card && !lit.includes(one) && !keys.includes(one.id));
    }
  }

  let scale = 1, width, height;
  function zoom(factor, x = frame.clientWidth / 2, y = 0) {
    const before = svg.clientWidth, left = frame.scrollLeft + x, top = frame.scrollTop + y;
    if (!frame.style.cursor) [width, height] = [before, frame.clientHeight];
    scale = factor ? Math.min(Math.max(scale * factor, .3), 6) : 1;
    svg.style = factor ? "width:" + width * scale + "px" : fitted;
    frame.style = factor ? "cursor:grab;user-select:none;max-height:" + Math.max(height, innerHeight * .7) + "px" : "";
    frame.scrollTo(left * svg.clientWidth / before - x, top * svg.clientWidth / before - y);
  }
  [["+", 1.4], ["−", 1 / 1.4], ["↺", 0]].forEach(([sign, factor], place) => {
    const button = bar.appendChild(document.createElement("button"));
    button.textContent = sign;
    button.title = button.ariaLabel = labels[place];
    button.onmousedown = event => event.preventDefault();
    button.onclick = () => zoom(factor);
  });
  frame.ondblclick = event => {
    const box = frame.getBoundingClientRect();
    getSelection().empty();
    zoom(scale > 1 ? 0 : 2, event.x - box.x, event.y - box.y);
  };
  frame.onpointermove = event => event.buttons == 1
    ? frame.scrollBy(-event.movementX, -event.movementY)
    : light(event.target.closest(".node"), event.y);
  frame.onpointerleave = () => light();
}
