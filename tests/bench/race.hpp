// Timing contenders against each other, and printing tables for the manual.
#pragma once

#include <functional>
#include <string>
#include <vector>

// Does `count` frames, starting at frame `first`, and waits for them.
using Contender = std::function<void(int first, int count)>;

// Does the frames in turn, on the calling thread.
Contender one_by_one(const std::function<void(int frame)> &step);

// Shares the frames among threads, each of which takes the next `batch` frames whenever it is free.
Contender on_threads(int threads, const std::function<void(int thread, int frame)> &step, int batch = 1);

// Median microseconds a frame for each, over rounds that take turns, after one to warm up.
std::vector<double> race(int frames_a_round, const std::vector<Contender> &contenders);

// One of several ways in which a peer can do a job.
struct Way {
    std::string name;
    Contender run;
};

struct Outcome {
    std::vector<double> times; // of the contenders
    double peer;               // in its fastest way
    std::string way;           // the name of that way
    double first_way;          // the peer's time in the way that was listed first
};

// Races the contenders against all of a peer's ways. Only the peer's fastest way is a fair match.
Outcome race(int frames_a_round, std::vector<Contender> contenders, const std::vector<Way> &ways);

// These print a table in Markdown. A column's name ends in ':' if it holds numbers.
void print_heading(std::vector<std::string> columns);
void print_row(const std::vector<std::string> &cells);

std::string time_cell(double microseconds);
// The peer's time, and how many times ours that is, as in "80.0 (4.0x)".
std::string peer_cell(double peer, double ours);
