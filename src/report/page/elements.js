'use strict';
// Text only ever enters the page as text nodes, and attributes only ever get values of ours.

const data = JSON.parse(document.getElementById('data').textContent);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const section = (title, ...children) => html('section', {}, html('h2', {}, title), children);
const note = (text) => html('p', { class: 'faint' }, text);
const percent = (rate, digits = 1) => `${(100 * rate).toFixed(digits)}%`;
const distinct = (values) => [...new Set(values)];

// Characters that turn text round could make a patch read as another.
const plain = (text) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u{${mark.charCodeAt(0).toString(16)}}`);

function grid(columns, rows, kind = '') {
  const cell = (tag, content, index) => {
    const made = content instanceof HTMLTableCellElement ? content : html(tag, {}, content);
    if (columns[index].is_text) made.classList.add('text');
    if (typeof content === 'string' && content.length > 40) made.title = content;
    return made;
  };
  const heading = html('tr', {}, columns.map((column, index) => cell('th', column.title, index)));
  const body = rows.map((row) => html('tr', {}, row.map((content, index) => cell('td', content, index))));
  const table = html('table', { class: kind }, html('thead', {}, heading), html('tbody', {}, body));
  return html('div', { class: 'scroll', tabindex: 0 }, table);
}
