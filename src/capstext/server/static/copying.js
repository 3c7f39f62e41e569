// Buttons that put a text on the clipboard, and say so.

const NOTICE_MILLISECONDS = 2000;

function copyOnClick(button, text) {
  const title = (button.dataset.name ??= button.textContent);
  button.ariaLive = "polite";
  button.onclick = () => {
    button.textContent = copy(text()) ? "Copied" : "The browser refused";
    setTimeout(() => (button.textContent = title), NOTICE_MILLISECONDS);
  };
}

// navigator.clipboard is absent from a page that comes from another machine without TLS.
function copy(text) {
  document.oncopy = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", text);
  };
  const isCopied = document.execCommand("copy");
  document.oncopy = null;
  return isCopied;
}
