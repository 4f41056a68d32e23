// What the gateway says of itself, and the examples that suit it.

export const config = JSON.parse(document.getElementById("config").textContent);

export const examples = config.isSample
  ? {
      searches: ["weather", "numeric arrays", "demo-unist", "CVE-2099-0001"],
      requirements: ["demo-weather-station[plots]", "demo-arrays"],
      project: "demo-weather-station==0.9.0\ndemo-units==1.0.0\ndemo-plots\n",
    }
  : {
      searches: ["yaml parser", "django rest", "reqeusts", "CVE-2023-32681"],
      requirements: ["numpy", "gpiozero", "flask[async]"],
      project: "flask==2.2.0\nrequests==2.28.0\nnumpy\n",
    };

const inMemory = new Map();

/** What this tab keeps for this gateway. `set` says whether the value will outlast a reload. */
export const session = {
  get(key) {
    if (inMemory.has(key)) return inMemory.get(key);
    try {
      return JSON.parse(sessionStorage.getItem(`${location.pathname}:${key}`));
    } catch {
      return null;
    }
  },
  set(key, value) {
    inMemory.set(key, value);
    try {
      // If the new value does not fit, the old one must not come back in its place.
      sessionStorage.removeItem(`${location.pathname}:${key}`);
      sessionStorage.setItem(`${location.pathname}:${key}`, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  },
};
