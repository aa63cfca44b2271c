for (int i = 0; i < N; i++) own[i] += (T)(i / 3.0);
