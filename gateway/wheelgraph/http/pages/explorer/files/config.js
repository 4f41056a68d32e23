// What the gateway says of itself, and the examples that suit it.

export const config = JSON.parse(document.getElementById("config").textContent);

export const examples = config.isSample
  ? {
      searches: ["weather", "numeric arrays", "demo-unist"],
      requirements: ["demo-weather-station[plots]", "demo-arrays"],
      project: "demo-weather-station==0.9.0\ndemo-units==1.0.0\ndemo-plots\n",
    }
  : {
      searches: ["yaml parser", "django rest", "reqeusts"],
      requirements: ["numpy", "gpiozero", "flask[async]"],
      project: "flask==2.2.0\nrequests==2.28.0\nnumpy\n",
    };

/** The part of `sessionStorage` that is this gateway's. It forgets what it may not keep. */
export const session = {
  get(key) {
    try {
      return JSON.parse(sessionStorage.getItem(`${location.pathname}:${key}`));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      sessionStorage.setItem(`${location.pathname}:${key}`, JSON.stringify(value));
    } catch {}
  },
};
