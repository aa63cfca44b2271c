#ifndef SIZE_H
#define SIZE_H
#define N 700
#endif