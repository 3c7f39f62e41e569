// Each sentence's words give way to its tree.

for (const box of document.querySelectorAll("[data-tree]")) drawTree(box, JSON.parse(box.dataset.tree));
