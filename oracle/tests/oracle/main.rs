mod interpreter;
mod random;
