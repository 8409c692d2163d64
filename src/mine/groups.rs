//! Groups items that share a name, directly or through other items.

use std::collections::HashMap;

/// A union-find structure. Items are numbered in the order in which they are added, and a group's root is its first.
#[derive(Default)]
pub struct Groups {
    first_item_with_name: HashMap<Box<str>, u32>,
    /// Each item's link towards its root, which links to itself.
    parents: Vec<u32>,
}

impl Groups {
    /// Adds an item with these names.
    pub fn add<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        let item = self.parents.len() as u32;
        self.parents.push(item);
        for name in names {
            let other = *self.first_item_with_name.entry(name.as_str().into()).or_insert(item);
            self.join(item, other);
        }
    }

    fn join(&mut self, one: u32, other: u32) {
        let one_root = self.root_of(one);
        let other_root = self.root_of(other);
        self.parents[one_root.max(other_root) as usize] = one_root.min(other_root);
    }

    fn root_of(&mut self, mut item: u32) -> u32 {
        while self.parents[item as usize] != item {
            // Linking each item to its grandparent on the way keeps the paths short.
            let parent = self.parents[item as usize];
            let grandparent = self.parents[parent as usize];
            self.parents[item as usize] = grandparent;
            item = grandparent;
        }
        item
    }

    /// The numbers of each group's items in rising order. The groups come in the order of their first items.
    pub fn into_groups(mut self) -> impl Iterator<Item = Vec<usize>> {
        let item_count = self.parents.len() as u32;
        let mut items_by_root: Vec<(u32, u32)> = (0..item_count).map(|item| (self.root_of(item), item)).collect();
        items_by_root.sort();

        // Groups are made one at a time, since a large feed has hundreds of thousands.
        let mut remaining = items_by_root.into_iter().peekable();
        std::iter::from_fn(move || {
            let (root, first) = remaining.next()?;
            let mut group = vec![first as usize];
            while let Some((_, item)) = remaining.next_if(|(next_root, _)| *next_root == root) {
                group.push(item as usize);
            }
            Some(group)
        })
    }
}
