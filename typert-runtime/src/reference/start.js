// Starts Scalar, whose bundle comes before this in the same script.
{
  // Every address is relative to the page, so that it works under any prefix.
  const source = new URL("reference.json", location.href).href;
  const server = new URL("..", location.href).href.replace(/\/$/, "");

  // Code, an escaped letter and a link in angle brackets are kept. The group opens a tag or an image.
  const markup = /(`+)[^]*?\1|\\[^]|<https?:[^\s<>]*>|(<|(?<=!)\[)/g;
  const asText = (key, value) =>
    key === "description" && typeof value === "string"
      ? value.replace(markup, (match, _, opening) => (opening ? `\\${opening}` : match))
      : value;

  async function customFetch(input, init) {
    const response = await fetch(input, init);
    if (response.url !== source || !response.ok) return response;
    const api = JSON.parse(await response.text(), asText);
    if (api.info?.title) document.title = `${api.info.title} reference`;
    return Response.json(api);
  }

  Scalar.createApiReference("#app", {
    url: source,
    servers: [{ url: server }],
    customFetch,
    documentDownloadType: "direct",
    operationTitleSource: "path",
    // Each of these would call Scalar's own servers, or send the document there.
    agent: { disabled: true },
    hideClientButton: true,
    mcp: { disabled: true },
    proxyUrl: "",
    showDeveloperTools: "never",
    telemetry: false,
    withDefaultFonts: false,
  });
}
