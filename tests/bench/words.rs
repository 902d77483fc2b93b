// Something for rustc to compile: a program that instantiates much of the standard library.
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;
use std::io::{self, BufRead};
use std::sync::mpsc;
use std::thread;

fn summarize<Key: Clone + Debug + Hash + Ord + Send + 'static>(words: &[String], key: fn(&str) -> Key) {
    let (sender, receiver) = mpsc::channel();
    for chunk in words.chunks(1000) {
        let (sender, chunk) = (sender.clone(), chunk.to_vec());
        thread::spawn(move || chunk.iter().for_each(|word| sender.send(key(word)).unwrap()));
    }
    drop(sender);

    let mut counts: HashMap<Key, usize> = HashMap::new();
    for key in receiver {
        *counts.entry(key).or_default() += 1;
    }
    let mut by_count: BTreeMap<usize, BTreeSet<Key>> = BTreeMap::new();
    for (key, count) in &counts {
        by_count.entry(*count).or_default().insert(key.clone());
    }
    let mut sorted: Vec<Key> = counts.keys().cloned().collect();
    sorted.sort();
    let heap: BinaryHeap<_> = counts.into_iter().map(|(key, count)| (count, key)).collect();
    let top: VecDeque<_> = heap.into_sorted_vec().into_iter().rev().take(5).collect();
    println!("{:?} {:?} {:?}", top, by_count.iter().next(), sorted.first());
}

fn main() {
    let lines: Vec<String> = io::stdin().lock().lines().map(Result::unwrap).collect();
    let words: Vec<String> = lines.iter().flat_map(|line| line.split(' ').map(String::from)).collect();

    summarize(&words, str::len);
    summarize(&words, str::to_lowercase);
    summarize(&words, |word| word.chars().next());
    summarize(&words, |word| word.bytes().collect::<Vec<u8>>());
    summarize(&words, |word| (word.len(), word.parse::<i64>().ok()));
}
