// What of a trace's player is out of view, judged only by what the page shows.
player => {
  const box = element => element.getBoundingClientRect();
  const all = query => [...player.querySelectorAll(query)];
  const inside = (a, b) =>
    a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  function isSeen(element) {
    for (let around = element.parentElement; around !== document.body; around = around.parentElement) {
      const clips = getComputedStyle(around).overflow !== "visible";
      if (clips && !inside(box(element), box(around))) return false;
    }
    return inside(box(element), new DOMRect(0, 0, innerWidth, innerHeight));
  }
  const says = player.querySelector(".says"), ids = says.textContent.match(/#\d+/g) || [];
  const texts = all("svg text");
  // A card that the sentence names by its id, or that has a thick border because of its name.
  function isNamed(card) {
    const { left, top, width } = box(card);
    const heading = new DOMRect(left, top, width, box(texts[0]).height * 1.8);
    const words = texts.filter(one => inside(box(one), heading)).map(one => one.textContent);
    return card.matches(".thick") || words.some(one => ids.includes(one.match(/#\d+/)?.[0]));
  }
  const cards = all("svg .thin, svg .thick").filter(one => one.getAttribute("d").endsWith("z"));
  const named = cards.filter(isNamed), svg = player.querySelector("svg");
  const needed = [...all(".bar > *"), says, ...all(".ran").slice(0, 1), ...named];
  return {
    hidden: needed.filter(one => !isSeen(one)).map(one => one.outerHTML),
    cut: all(".source, .output").filter(one => one.scrollWidth > one.clientWidth).length,
    named: named.length,
    scale: box(svg).width / svg.viewBox.baseVal.width,
    height: box(player).height,
  };
}
