// What every page needs: making elements, calling the server with its token, and showing what went wrong.

export const element = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
/** A user's words, kept from changing the direction of the sentence around them. */
export const isolated = (text) => `\u2068${text}\u2069`;
export const withQuotesIsolated = (text) => text.replace(/"[^"]*"/g, isolated);

/** A new element. Strings among the children stay text. */
export function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

// The token may come in the link, after the #, which no request carries. It is kept for this tab only.
function takeTokenFromLink() {
  const given = location.hash.match(/^#token=(.+)/);
  if (given) {
    sessionStorage.token = decodeURIComponent(given[1]);
    history.replaceState(null, "", location.pathname);
  }
  return given;
}
takeTokenFromLink();
addEventListener("hashchange", () => takeTokenFromLink() && location.reload());

export const token = () => sessionStorage.token ?? "";
export const setToken = (value) => (sessionStorage.token = value.trim());

function failure(message, status) {
  return Object.assign(new Error(message), { status });
}

function wrongToken() {
  const cause = token() ? "That token is not this server's." : "This needs the server's token.";
  return failure(`${cause} Copy it from the terminal in which the server started.`, 401);
}

let requestsOut = 0;

/** POST `body`, or GET without one. A `quiet` request does not show that the page is busy. */
export async function call(path, body, { quiet = false } = {}) {
  // A header cannot hold other characters, and no token has them.
  const headers = /^[!-~]+$/.test(token()) ? { Authorization: `Bearer ${token()}` } : {};
  const request = body ? { method: "POST", body: JSON.stringify(body), headers } : { headers };
  if (body) headers["Content-Type"] = "application/json";
  const count = (change) => quiet || document.body.classList.toggle("busy", (requestsOut += change) > 0);
  count(1);
  try {
    const response = await fetch(path, request).catch(() => {
      throw failure("The server does not answer. Check that it is still running.", 0);
    });
    const answer = await response.json().catch(() => ({}));
    if (response.status === 401) throw wrongToken();
    if (response.status === 413) throw failure("This is more than the server takes at once. Try a part of it.", 413);
    if (!response.ok) throw failure(answer.detail ?? `The server answered ${response.status}.`, response.status);
    return answer;
  } finally {
    count(-1);
  }
}

/** Show an error at the top of the page, with any further elements, or with null clear it. */
export function report(error, ...more) {
  element("problem").replaceChildren(make("p", {}, error?.message ?? ""), ...more);
  element("problem").hidden = !error;
}

/** Wrap `work` so that one call runs at a time. Calls made meanwhile become one more, so the last state shows. */
export function latest(work) {
  let running = null;
  let isStale = false;
  return () => {
    isStale = true;
    return (running ??= (async () => {
      try {
        while (isStale) {
          isStale = false;
          await work();
        }
      } finally {
        running = null;
      }
    })());
  };
}
